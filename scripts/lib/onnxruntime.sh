# shellcheck shell=bash
# shellcheck disable=SC2154 # builds.sh sets $build
# What the ONNX Runtime plugin needs. Source it from the project's root, after builds.sh.

source scripts/lib/conda.sh

# Exports PADFUSE_ONNXRUNTIME_HEADERS as an absolute path, which the configure functions pass on.
# The plugin needs ONNX Runtime 1.24 or later.
need_onnxruntime_headers() {
    need_conda_headers PADFUSE_ONNXRUNTIME_HEADERS onnxruntime 'onnxruntime-cpp=1.24.2=*cpu*' \
        include/onnxruntime/core/session onnxruntime_c_api.h
}

# plugin_in BUILD_DIRECTORY
plugin_in() {
    realpath "$1/integrations/onnxruntime/libpadfuse_onnxruntime.so"
}

# test_plugin BUILD_DIRECTORY [PYTEST_ARGUMENT...]: PADFUSE_PRELOAD is for Python alone.
test_plugin() {
    local venv=$build-venv/onnxruntime plugin
    plugin=$(plugin_in "$1") && need_venv "$venv" integrations/onnxruntime/requirements.txt &&
        LD_PRELOAD=${PADFUSE_PRELOAD-} PADFUSE_PLUGIN=$plugin "$venv/bin/python" -m pytest --quiet \
            -p no:cacheprovider "${@:2}" integrations/onnxruntime/tests
}
