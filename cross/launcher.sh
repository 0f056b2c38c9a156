#!/bin/sh
# Starts the program of this name with the libraries it was built for, whatever the board has.
# PADFUSE_EMULATOR names a program, such as qemu-arm, that runs it on another kind of machine.
launcher=$(readlink -f "$0")
root=${launcher%/bin/*}
exec ${PADFUSE_EMULATOR:+"$PADFUSE_EMULATOR"} "$root"/runtime/ld-linux*.so.* \
    --library-path "$root/runtime" "$root/libexec/${launcher##*/}" "$@"
