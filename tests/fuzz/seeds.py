"""Writes a fuzzer's first inputs, made from the recorded cases and the benchmark's layers.

Usage: seeds.py NAME DIRECTORY

A fuzzer that is not named here starts from nothing.
"""

import hashlib
import itertools
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# More would only spend a short run on reading them.
MOST_SEEDS = 400


def lines_of(pattern: str) -> list[str]:
    paths = sorted(ROOT.glob(pattern))
    return [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def case_values(key: str) -> list[str]:
    lines = lines_of("tests/cases/*.txt")
    return [line.split(maxsplit=1)[1] for line in lines if line.startswith(key + " ")]


def notation() -> Iterator[bytes]:
    listed = [line for line in lines_of("bench/layers*.txt") if line and line[0] != "#"]
    for layer in case_values("layer") + [line.split(maxsplit=1)[1] for line in listed]:
        yield layer.encode()


def layer_list() -> Iterator[bytes]:
    lines = lines_of("bench/layers*.txt")
    encodings = itertools.cycle(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    for first in range(0, len(lines), 3):
        yield "\n".join(lines[first : first + 3]).encode(next(encodings))


def npy() -> Iterator[bytes]:
    kinds = {"f": "efd", "i": "bhiq", "u": "BHIQ", "b": "?"}  # NumPy's letter, and struct's
    codes = {code: f"{kind}{struct.calcsize(code)}" for kind in kinds for code in kinds[kind]}
    formats = itertools.product(codes, "<>", [False, True], [1, 2, 3])
    arrays = (text.split()[:12] for text in case_values("weights") if len(text.split()) >= 12)
    shapes = itertools.cycle([(12,), (3, 4), (2, 3, 2), (1, 2, 1, 6), (2, 6)])
    for (code, order, fortran, version), words, shape in zip(formats, arrays, shapes):
        values = [float(word) if code in "efd" else int(abs(float(word))) % 128 for word in words]
        header = repr({"descr": order + codes[code], "fortran_order": fortran, "shape": shape})
        length = struct.pack("<H" if version == 1 else "<I", len(header))
        data = struct.pack(f"{order}12{code}", *values)
        yield b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


def any_bytes() -> Iterator[bytes]:
    """Any bytes are a layer or a network, so these are only varied."""
    for number in range(MOST_SEEDS - 1):
        yield hashlib.shake_128(str(number).encode()).digest(96)


MAKERS = {
    "layer_list": layer_list,
    "layers": any_bytes,
    "networks": any_bytes,
    "notation": notation,
    "npy": npy,
}


def main(name: str, directory: Path) -> None:
    seeds = list(MAKERS[name]()) if name in MAKERS else []
    for number, seed in enumerate(seeds[:: 1 + len(seeds) // MOST_SEEDS]):
        (directory / f"seed-{number:03}").write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
