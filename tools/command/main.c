// The padfuse command (docs/command.md).
#include <errno.h>
#include <stdio.h>

#include "explain.h"
#include "run.h"

static const char usage[] =
    "usage: padfuse run 'LAYER' --input X.npy --output Y.npy [OPTION...]\n"
    "       padfuse explain 'LAYER' [--isa NAME] [--direct]\n"
    "       padfuse info\n"
    "\n"
    "  run       computes the layer\n"
    "  explain   shows its output shape, pads, kernel and border regions, and how\n"
    "            Keras, PyTorch and ONNX spell it\n"
    "  info      shows the version and the instruction sets\n"
    "\n"
    "Options of run, as --option VALUE or --option=VALUE:\n"
    "  --input X.npy        [batch][size...][channels]\n"
    "  --weights W.npy      [out][kernel...][in/groups], for conv and deconv\n"
    "  --bias B.npy         [out]\n"
    "  --scales S.npy       [out] or one value: the scales of 8-bit weights\n"
    "  --zero-points Z.npy  likewise, for weights=s8 or weights=u8; default 0\n"
    "  --residual R.npy     of the output's shape and type; added before act\n"
    "  --output Y.npy       written whole or not at all\n"
    "  --indices I.npy      where each maximum came from, for maxpool\n"
    "  --threads N          default 1\n"
    "  --chunk N            feeds a stream N frames of the first axis at a time\n"
    "  --isa NAME           an instruction set that padfuse info has found\n"
    "  --direct             no fast algorithms, such as Winograd's\n"
    "\n"
    "A LAYER is conv, deconv, maxpool, avgpool or lppool, then KEY=VALUE pairs:\n"
    "  conv in=1,112,112,96 out=96 groups=96 kernel=3 stride=2 pad=same act=relu6\n"
    "  conv in=1,32,64,64 out=64 kernel=5 pad=2 border=zero,circular\n"
    "  avgpool in=1,6,1 kernel=4 stride=1 pad=1:2\n"
    "  conv in=1,8,8,4 out=4 kernel=3 type=u8 weights=u8 in_quant=1:128 out_type=s32\n"
    "docs/notation.md lists every key.\n"
    "\n"
    "Exit status: 0 success, 1 a failure of the system, 2 bad input.\n";

static void print_version(void) {
    printf("padfuse %s\n", padfuse_version());
}

static void print_isas(const char *label, int (*included)(padfuse_isa)) {
    printf("%-7s", label);
    for (padfuse_isa isa = PADFUSE_ISA_SCALAR; padfuse_isa_name(isa); isa++)
        if (included(isa))
            printf(" %s", padfuse_isa_name(isa));
    printf("\n");
}

static void print_info(void) {
    print_version();
    print_isas("built", padfuse_isa_built);
    print_isas("found", padfuse_isa_available);
    printf("%-7s %s\n", "chosen", padfuse_isa_name(padfuse_isa_chosen(PADFUSE_ISA_AUTO)));
}

static outcome perform(const arguments *parsed) {
    switch (parsed->requested) {
    case ACTION_RUN: return run_layer(parsed);
    case ACTION_EXPLAIN: return explain_layer(&parsed->layer);
    case ACTION_INFO: print_info(); break;
    case ACTION_HELP: printf("%s", usage); break;
    case ACTION_VERSION: print_version(); break;
    }
    return SUCCEEDED;
}

int main(int argc, char **argv) {
    arguments parsed;
    outcome result = arguments_parse(argc, argv, &parsed);
    if (result == SUCCEEDED)
        result = perform(&parsed);
    if (result == SUCCEEDED && (fflush(stdout) != 0 || ferror(stdout))) {
        complain("standard output: %s", strerror(errno));
        result = SYSTEM_FAILED;
    }
    return (int)result;
}
