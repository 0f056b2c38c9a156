# shellcheck shell=bash
# shellcheck disable=SC2154 # builds.sh sets $build
# Headers that come from conda-forge. The files that need some source this.

# install_conda_package PREFIX PACKAGE
install_conda_package() {
    local prefix=$1 package=$2 installer log
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Installing $package needs micromamba, mamba or conda." >&2
        return 1
    fi
    echo "Installing from conda-forge into $prefix: $package" >&2
    # Nothing of it is linked or run, so its dependencies are not needed.
    log=$("$installer" create --yes --quiet --no-deps --prefix "$prefix" --override-channels \
        --channel conda-forge "$package" 2>&1) && return
    echo "$log" >&2
    return 1
}

# need_conda_headers VARIABLE NAME PACKAGE DIRECTORY HEADER: exports VARIABLE as the absolute path
# of a directory that holds HEADER. Unless it is set already, that is DIRECTORY in the package,
# which is installed under NAME.
need_conda_headers() {
    local variable=$1 name=$2 package=$3 directory=$4 header=$5
    local headers=${!variable-} prefix
    if [[ -z $headers ]]; then
        prefix=$(realpath -m "$build-conda/$name")
        headers=$prefix/$directory
        if [[ ! -d $headers ]] && ! install_conda_package "$prefix" "$package"; then
            echo "To use another copy, set $variable to the directory that holds $header." >&2
            return 1
        fi
    fi
    if [[ ! -f $headers/$header ]]; then
        echo "There is no $header in $headers" >&2
        return 1
    fi
    export "$variable=$(realpath "$headers")"
}
