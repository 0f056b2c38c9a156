"""Counts instructions from QEMU's log, which needs no plugin.

`in_asm` lists a block when it is translated, just before it first runs. `exec` names a block each
time that it is entered, and `nochain` keeps blocks from jumping to each other unseen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

LOG_ITEMS = "in_asm,exec,nochain"
HEX_DIGITS_PER_INSTRUCTION = 8


def instructions_listed(line: bytes) -> int:
    if line.startswith(b"OBJD-T:"):  # from a QEMU that has no disassembler
        return len(line.split()[1]) // HEX_DIGITS_PER_INSTRUCTION
    return int(line.startswith(b"0x") and len(line.split()) > 1)


def count_call(log: Iterable[bytes], function: str, caller: str) -> Counter[str]:
    """The instructions of each function, from entering `function` until `caller` goes on."""
    entry, resumption = (f"] {name}\n".encode() for name in (function, caller))
    sizes: dict[bytes, int] = {}
    executed: Counter[bytes] = Counter()
    listed = 0
    inside = returned = False
    for line in log:
        if not line.startswith(b"Trace"):
            listed += instructions_listed(line)
            continue
        if listed:
            sizes[line], listed = listed, 0
        if not inside:
            inside = line.endswith(entry)
        elif line.endswith(resumption):
            inside, returned = False, True
        if inside:
            executed[line] += sizes[line]
    if inside or not returned:
        raise ValueError(f"the log has no whole call of {function} from {caller}")
    by_function: Counter[str] = Counter()
    for line, count in executed.items():
        by_function[line.rpartition(b"]")[2].strip().decode()] += count
    return by_function
