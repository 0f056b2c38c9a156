"""Sorts the instructions of the hot loops: the innermost loops that do vector arithmetic."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .architectures import Architecture
from .control_flow import innermost_loops
from .listing import Function, Instruction


@dataclass(frozen=True)
class HotLoop:
    instructions: list[Instruction]
    multiply_adds: list[Instruction]
    conditional_jumps: list[Instruction]
    jumps_and_calls: list[Instruction]
    vector_spills: list[Instruction]


def stack_registers(function: Function, architecture: Architecture) -> set[str]:
    registers = {architecture.stack_pointer}
    for instruction in function.instructions:
        copy = architecture.address_copy.match(str(instruction))
        if (
            copy
            and copy["to"] == architecture.frame_pointer
            and copy["source"] == architecture.stack_pointer
        ):
            registers.add(architecture.frame_pointer)
    return registers


def vector_spills(
    loop: list[Instruction], stack: set[str], architecture: Architecture
) -> list[Instruction]:
    """Follows copies of the stack pointer too, by which far slots of a large frame are reached."""
    spills = []
    copies: set[str] = set()
    for instruction in loop:
        text = str(instruction)
        if (store := architecture.vector_store.match(text)) and store["base"] in stack | copies:
            spills.append(instruction)
        elif (copy := architecture.address_copy.match(text)) and copy["source"] in stack | copies:
            copies.add(copy["to"])
        elif write := architecture.register_write.match(text):
            copies.discard(write["to"])
    return spills


def matching(loop: list[Instruction], *patterns: re.Pattern[str]) -> list[Instruction]:
    return [i for i in loop if any(pattern.match(str(i)) for pattern in patterns)]


def hot_loops(function: Function, architecture: Architecture) -> list[HotLoop]:
    stack = stack_registers(function, architecture)
    return [
        HotLoop(
            instructions=loop,
            multiply_adds=matching(loop, architecture.multiply_add),
            conditional_jumps=matching(loop, architecture.conditional_jump),
            jumps_and_calls=matching(loop, architecture.jump, architecture.call),
            vector_spills=vector_spills(loop, stack, architecture),
        )
        for loop in innermost_loops(function, architecture)
        if matching(loop, architecture.multiply_add, architecture.other_arithmetic)
    ]
