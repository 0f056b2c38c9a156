"""Sorts the instructions of the hot loops: the innermost loops that do vector arithmetic."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .architectures import Architecture
from .control_flow import Block, innermost_loops
from .listing import Function, Instruction


@dataclass(frozen=True)
class HotLoop:
    instructions: list[Instruction]
    multiply_adds: list[Instruction]
    jumps: list[Instruction]
    calls: list[Instruction]
    vector_spills: list[Instruction]
    stack_loads: list[Instruction]
    stack_stores: list[Instruction]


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


def on_stack(
    loop: list[Instruction], access: re.Pattern[str], stack: set[str], architecture: Architecture
) -> list[Instruction]:
    """Follows copies of the stack pointer too, by which far slots of a large frame are reached."""
    found = []
    copies: set[str] = set()
    for instruction in loop:
        text = str(instruction)
        if (match := access.match(text)) and match["base"] in stack | copies:
            found.append(instruction)
        if (copy := architecture.address_copy.match(text)) and copy["source"] in stack | copies:
            copies.add(copy["to"])
        elif write := architecture.register_write.match(text):
            copies.discard(write["to"])
    return found


def matching(loop: list[Instruction], *patterns: re.Pattern[str]) -> list[Instruction]:
    return [i for i in loop if any(pattern.match(str(i)) for pattern in patterns)]


def hot_part(
    loop: list[Block], architecture: Architecture, has_epilogue: bool
) -> list[Instruction]:
    """Leaves out an epilogue's choices: the blocks that a turn may skip, unless they multiply."""
    return [
        instruction
        for block in loop
        if not has_epilogue
        or block.is_in_every_turn
        or matching(block.instructions, architecture.multiply_add)
        for instruction in block.instructions
    ]


def hot_loops(function: Function, architecture: Architecture, has_epilogue: bool) -> list[HotLoop]:
    stack = stack_registers(function, architecture)
    loops = innermost_loops(function, architecture)
    return [
        HotLoop(
            instructions=loop,
            multiply_adds=matching(loop, architecture.multiply_add),
            jumps=matching(loop, architecture.conditional_jump, architecture.jump),
            calls=matching(loop, architecture.call),
            vector_spills=on_stack(loop, architecture.vector_store, stack, architecture),
            stack_loads=on_stack(loop, architecture.load, stack, architecture),
            stack_stores=on_stack(loop, architecture.store, stack, architecture),
        )
        for loop in (hot_part(blocks, architecture, has_epilogue) for blocks in loops)
        if matching(loop, architecture.multiply_add, architecture.other_arithmetic)
    ]
