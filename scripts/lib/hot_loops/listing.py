"""Reads llvm-objdump's disassembly of an object file."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from .architectures import BY_FILE_FORMAT, Architecture

FILE_FORMAT = re.compile(r"file format (\S+)")
FUNCTION = re.compile(r"[0-9a-f]+ <([^$].*)>:")
RELOCATION = re.compile(r"\s+[0-9a-f]+:\s+R_\w+")
INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\s+(?:\{vex\}\s+)?(\S+)\s*(.*?)(?:\s+(?:#|//|@) .*)?")
PADDING = re.compile(r"nop|int3|udf|data16|cs$")


@dataclass(frozen=True)
class Instruction:
    address: int
    mnemonic: str
    operands: str
    is_relocated: bool = False  # the linker fills in its target, so the listed one means nothing

    @property
    def is_padding(self) -> bool:
        return bool(PADDING.match(self.mnemonic))

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()


@dataclass(frozen=True)
class Function:
    name: str
    instructions: list[Instruction]


@dataclass(frozen=True)
class Listing:
    architecture: Architecture
    functions: list[Function]


def parse_functions(text: str) -> list[Function]:
    functions = []
    body: list[Instruction] = []
    for line in text.splitlines():
        if match := FUNCTION.fullmatch(line):
            body = []
            functions.append(Function(match[1], body))
        elif RELOCATION.match(line):
            body[-1] = replace(body[-1], is_relocated=True)
        elif match := INSTRUCTION.fullmatch(line):
            body.append(Instruction(int(match[1], 16), match[2], match[3]))
    return functions


def objdump(path: Path, *options: str) -> str:
    command = ["llvm-objdump", *options, str(path)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def disassemble(path: Path) -> Listing:
    architecture = BY_FILE_FORMAT[FILE_FORMAT.findall(objdump(path, "--file-headers"))[0]]
    options = ["--disassemble", "--reloc", "--no-show-raw-insn", *architecture.objdump_options]
    return Listing(architecture, parse_functions(objdump(path, *options)))
