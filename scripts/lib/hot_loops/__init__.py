"""Checks the machine code of the kernels' innermost loops; scripts/hot-loops runs it."""
