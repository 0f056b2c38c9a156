# shellcheck shell=bash
# The CPUs that the tests meet under QEMU. Each function is a prefix for a command that runs tests.

# emulating QEMU_CPU INSTRUCTION_SETS COMMAND...: the tests fail unless exactly those sets run.
# The work is cut down because emulated floating point is some twenty times slower.
emulating() {
    QEMU_CPU=$1 PADFUSE_EXPECT_ISAS=$2 PADFUSE_LAYERS=${PADFUSE_LAYERS:-20} \
        PADFUSE_ACCURACY_WORK=${PADFUSE_ACCURACY_WORK:-4e6} "${@:3}"
}

# emulating_scalar QEMU_CPU COMMAND...: other runs test the scalar kernels in depth. These show
# that no path strays into an instruction that the CPU lacks, for which a few layers are enough.
emulating_scalar() {
    PADFUSE_LAYERS=${PADFUSE_LAYERS:-3} emulating "$1" scalar "${@:2}"
}

# It has only baseline ARMv8, so anything newer faults.
as_cortex_a53() { emulating cortex-a53 scalar,neon "$@"; }

# Its dot products change only the 8-bit kernels. The Cortex-A53 has run the other sets.
as_cortex_a76() {
    PADFUSE_ONLY_8BIT=1 PADFUSE_SKIP_ISAS=scalar,neon emulating cortex-a76 neon-dot "$@"
}

as_cortex_a7() { emulating cortex-a7 scalar,neon "$@"; }

# It has neither fused multiply-adds nor integer division.
as_cortex_a9() { emulating cortex-a9 scalar,neon "$@"; }

as_armv7_without_neon() { emulating_scalar cortex-a9,neon=off "$@"; }

# It has no AVX, and faults on the instruction that asks whether the system saves AVX's registers.
as_nehalem() { emulating_scalar Nehalem "$@"; }

# It has AVX, but neither AVX2 nor FMA.
as_sandy_bridge() { emulating_scalar SandyBridge "$@"; }

# It has AVX2 and FMA, but no AVX-512. The features taken away are those that QEMU warns of.
as_haswell() {
    emulating Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid scalar,avx2 "$@"
}
