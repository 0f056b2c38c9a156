# shellcheck shell=bash
# shellcheck disable=SC2154 # builds.sh sets $build
# What the ONNX Runtime plugin needs. Source it from the project's root, after builds.sh.

onnxruntime_package='onnxruntime-cpp=1.24.2=*cpu*'

install_onnxruntime_package() {
    local prefix=$1 installer log
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        cat >&2 <<MESSAGE
The plugin needs the headers of ONNX Runtime 1.24 or later. Either set PADFUSE_ONNXRUNTIME_HEADERS
to the directory that holds onnxruntime_c_api.h, or install micromamba, mamba or conda.
MESSAGE
        return 1
    fi
    echo "Installing from conda-forge into $prefix: $onnxruntime_package" >&2
    # Nothing of it is linked or run, so its dependencies are not needed.
    log=$("$installer" create --yes --quiet --no-deps --prefix "$prefix" --override-channels \
        --channel conda-forge "$onnxruntime_package" 2>&1) && return
    echo "$log" >&2
    return 1
}

# Exports PADFUSE_ONNXRUNTIME_HEADERS as an absolute path, which the configure functions pass on.
need_onnxruntime_headers() {
    local headers=${PADFUSE_ONNXRUNTIME_HEADERS-} prefix
    if [[ -z $headers ]]; then
        prefix=$(realpath -m "$build-conda/onnxruntime")
        headers=$prefix/include/onnxruntime/core/session
        [[ -d $headers ]] || install_onnxruntime_package "$prefix" || return
    fi
    if [[ ! -f $headers/onnxruntime_c_api.h ]]; then
        echo "There is no onnxruntime_c_api.h in $headers" >&2
        return 1
    fi
    PADFUSE_ONNXRUNTIME_HEADERS=$(realpath "$headers")
    export PADFUSE_ONNXRUNTIME_HEADERS
}

# plugin_in BUILD_DIRECTORY
plugin_in() {
    realpath "$1/integrations/onnxruntime/libpadfuse_onnxruntime.so"
}

# test_plugin BUILD_DIRECTORY [PYTEST_ARGUMENT...]
test_plugin() {
    local venv=$build-venv/onnxruntime plugin
    plugin=$(plugin_in "$1") && need_venv "$venv" integrations/onnxruntime/requirements.txt &&
        PADFUSE_PLUGIN=$plugin "$venv/bin/python" -m pytest --quiet -p no:cacheprovider "${@:2}" \
            integrations/onnxruntime/tests
}
