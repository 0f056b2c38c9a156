# shellcheck shell=bash
# Sourced by the other scripts: installs what they need, and says so first.

package_lists_are_fresh=false

is_debian_like() {
    command -v dpkg-query >/dev/null && command -v apt-get >/dev/null
}

package_is_installed() {
    local package=$1 architecture
    architecture=$(dpkg --print-architecture)
    # Without an architecture, dpkg would also answer for a foreign copy of the package.
    [[ $package == *:* ]] && architecture=${package#*:}
    dpkg-query --show --showformat '${Architecture} ${db:Status-Status}\n' "${package%:*}" \
        2>/dev/null | grep -Ex "($architecture|all) installed" >/dev/null
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo. As root, run: $*" >&2
        return 1
    fi
}

enable_architecture() {
    local architecture=$1
    if ! { dpkg --print-architecture && dpkg --print-foreign-architectures; } |
        grep -x "$architecture" >/dev/null; then
        echo "Enabling $architecture packages (undo: dpkg --remove-architecture $architecture)"
        as_root dpkg --add-architecture "$architecture" || return
        package_lists_are_fresh=false
    fi
}

refresh_package_lists() {
    $package_lists_are_fresh && return
    # One broken source fails the whole update; what matters shows when installing.
    as_root apt-get update -qq || echo "Some package lists could not be updated; going on." >&2
    package_lists_are_fresh=true
}

check_foreign_package_is_offered() {
    local package=$1 architecture=${1#*:}
    apt-cache show "$package" 2>/dev/null | grep -x "Architecture: $architecture" >/dev/null &&
        return
    cat >&2 <<MESSAGE
No apt source offers $package. Ubuntu keeps $architecture packages in its separate "ports" archive:
add a source for it with "Architectures: $architecture", limit the existing sources to
"Architectures: $(dpkg --print-architecture)" (see man sources.list), and run this again.
MESSAGE
    return 1
}

# Whether what a Debian package provides is present, on a system that has other packages.
equivalent_is_present() {
    case $1 in
    *:*) return 0 ;; # a foreign library cannot be looked for; the build names it if it is absent
    gcc | libc6-dev | build-essential) command -v cc ;;
    g++) command -v c++ ;;
    ninja-build) command -v ninja ;;
    pkgconf) command -v pkg-config ;;
    abigail-tools) command -v abidiff ;;
    libclang-rt-dev) return 0 ;; # comes with Clang
    llvm) command -v llvm-objdump ;;
    qemu-user) command -v qemu-aarch64 ;;
    gcc-*-linux-* | g++-*-linux-*) command -v "${1#*-}-${1%%-*}" ;;
    libc6-dev-*-cross) return 0 ;; # comes with the cross compiler
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    python3-*) python3 -c "import ${1#python3-}" ;;
    lib*-dev) pkg-config --exists "$(sed -E 's/^lib|-dev$//g' <<<"$1")" ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

name_missing_equivalents() {
    local package missing=()
    for package in "$@"; do
        equivalent_is_present "$package" || missing+=("$package")
    done
    ((${#missing[@]} == 0)) && return
    echo "Please install your system's equivalent of these Debian packages: ${missing[*]}" >&2
    return 1
}

# need_packages PACKAGE...: Debian's names, with NAME:ARCHITECTURE for a foreign library.
need_packages() {
    if ! is_debian_like; then
        name_missing_equivalents "$@"
        return
    fi

    local package missing=()
    for package in "$@"; do
        package_is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} == 0)) && return

    echo "Installing with apt-get: ${missing[*]}"
    for package in "${missing[@]}"; do
        [[ $package != *:* ]] || enable_architecture "${package#*:}" || return
    done
    refresh_package_lists
    for package in "${missing[@]}"; do
        [[ $package != *:* ]] || check_foreign_package_is_offered "$package" || return
    done
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# need_venv DIRECTORY REQUIREMENTS_FILE: a Python environment, remade when the file changes.
need_venv() {
    local directory=$1 requirements=$2
    local installed=$directory/installed-requirements.txt
    cmp -s "$requirements" "$installed" && "$directory/bin/python" -c '' 2>/dev/null && return

    need_packages python3 python3-venv || return
    echo "Installing with pip into $directory: $(sed '/^#/d' "$requirements" | tr '\n' ' ')"
    python3 -m venv "$directory" &&
        "$directory/bin/python" -m pip install --quiet --disable-pip-version-check \
            --requirement "$requirements" &&
        cp "$requirements" "$installed"
}
