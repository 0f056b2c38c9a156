"""Finds innermost loops from a function's jumps, wherever the compiler has laid their blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .architectures import Architecture
from .listing import Function, Instruction

TARGET = re.compile(r"0x([0-9a-f]+) <")

# From each block's address to those of its successors.
Graph = dict[int, set[int]]


def target_of(jump: Instruction) -> int | None:
    match = TARGET.search(jump.operands)
    return int(match[1], 16) if match and not jump.is_relocated else None


def split_into_blocks(
    function: Function, architecture: Architecture
) -> tuple[dict[int, list[Instruction]], Graph]:
    code = function.instructions
    exits: dict[int, set[int | None]] = {}
    for instruction, following in zip(code, [*(i.address for i in code[1:]), None]):
        if architecture.conditional_jump.match(str(instruction)):
            exits[instruction.address] = {target_of(instruction), following}
        elif architecture.jump.match(str(instruction)):
            exits[instruction.address] = {target_of(instruction)}
    targets = set().union(*exits.values())

    blocks: dict[int, list[Instruction]] = {}
    block: list[Instruction] = []
    for instruction in code:
        if block and instruction.address in targets:
            exits.setdefault(block[-1].address, {instruction.address})
        if not block or block[-1].address in exits:
            block = blocks[instruction.address] = []
        block.append(instruction)
    graph = {
        start: {to for to in exits.get(body[-1].address, ()) if to is not None and to in blocks}
        for start, body in blocks.items()
    }
    return blocks, graph


def reachable(graph: Graph, start: int, within: set[int]) -> set[int]:
    """In one step or more."""
    seen: set[int] = set()
    pending = [start]
    while pending:
        found = (graph[pending.pop()] & within) - seen
        seen |= found
        pending += found
    return seen


def cycles(graph: Graph, reverse: Graph, within: set[int]) -> Iterator[set[int]]:
    """The largest sets of blocks that all lead to each other."""
    left = set(within)
    while left:
        start = min(left)
        cycle = reachable(reverse, start, reachable(graph, start, left))
        left -= cycle | {start}
        if cycle:
            yield cycle


def innermost_cycles(graph: Graph, reverse: Graph, within: set[int]) -> Iterator[set[int]]:
    for cycle in cycles(graph, reverse, within):
        # A loop is nested if it survives the loss of an entry. Compilers often give an outer loop
        # a second entry, straight into the inner one, so each entry is tried.
        entries = sorted(block for block in cycle if reverse[block] - cycle) or [min(cycle)]
        entries.sort(key=lambda block: block in graph[block])
        for entry in entries:
            nested = list(innermost_cycles(graph, reverse, cycle - {entry}))
            if entry in graph[entry] and {entry} != cycle:
                nested.append({entry})
            if nested:
                yield from nested
                break
        else:
            yield cycle


def innermost_loops(function: Function, architecture: Architecture) -> list[list[Instruction]]:
    blocks, graph = split_into_blocks(function, architecture)
    reverse: Graph = {start: set() for start in graph}
    for start, successors in graph.items():
        for successor in successors:
            reverse[successor].add(start)
    return [
        [instruction for start in sorted(cycle) for instruction in blocks[start]]
        for cycle in innermost_cycles(graph, reverse, set(graph))
    ]
