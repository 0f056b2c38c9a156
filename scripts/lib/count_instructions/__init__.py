"""Counts what whole layers execute under QEMU; scripts/count-instructions runs it."""
