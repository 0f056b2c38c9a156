# shellcheck shell=bash
# shellcheck disable=SC2154 # builds.sh sets $build
# The builds over SIMDe. Source it from the project's root, after builds.sh.

source scripts/lib/conda.sh

# configure_simde BASE: the build in $build-simde-BASE, which emulates every set above BASE.
# The emulated kernels run more than twice as fast from GCC as from Clang.
configure_simde() {
    need_conda_headers PADFUSE_SIMDE_HEADERS simde simde=0.8.2 include simde/x86/avx512.h &&
        CC=gcc CXX=g++ configure_compact "$build-simde-$1" --werror --prefix=/dev/null \
            -Dsimde_headers="$PADFUSE_SIMDE_HEADERS" -Dsimde_base="$1"
}
