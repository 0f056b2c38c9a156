"""oneDNN, timed natively through native/onednn_shim.cpp."""

import ctypes
import os
import re
from collections.abc import Iterator
from ctypes import c_char_p, c_double, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ..errors import UnsupportedError
from ..native import Array, Signatures, load_library
from ..problem import Problem, code_forms, planar_forms, trivial_problem
from ..program import Candidate, Peer, Program, Setup

SIGNATURES: Signatures = {
    "omp_set_num_threads": (None, [c_int]),  # of the runtime that oneDNN brings in
    "onednn_version": (c_char_p, []),
    "onednn_error": (c_char_p, []),
    "onednn_describe": (c_char_p, [c_void_p]),
    "onednn_create": (c_void_p, [c_void_p]),
    "onednn_destroy": (None, [c_void_p]),
    "onednn_seconds": (c_double, [c_void_p, c_size_t]),
    "onednn_read_output": (None, [c_void_p, c_void_p]),
}
KINDS = ["conv", "deconv", "maxpool", "avgpool", "avgpool with padding"]
Sizes = c_int64 * 3


class Layout(IntEnum):
    ANY = 0
    CHANNELS_LAST = 1
    CHANNELS_FIRST = 2
    BLOCKS_OF_16 = 3
    BLOCKS_OF_8 = 4
    BLOCKS_OF_4 = 5


# A pool cannot choose its input's layout, so it gets a vector's width of channels only by name.
LAYOUT_PAIRS = [
    *((layout, layout) for layout in Layout),
    # These are for a network's first layer.
    (Layout.CHANNELS_FIRST, Layout.BLOCKS_OF_16),
    (Layout.CHANNELS_FIRST, Layout.BLOCKS_OF_8),
]
# oneDNN's first choice for a layout is not always its fastest.
IMPLEMENTATIONS_TRIED = 2


class Request(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("kind", "input_layout", "output_layout", "implementation")),
        *((name, c_int32) for name in ("rank", "is_quantised", "is_unsigned", "input_zero_point")),
        *((name, c_float) for name in ("clamp_min", "clamp_max")),
        *((name, c_int64) for name in ("batch", "in_channels", "out_channels", "groups", "copies")),
        *((name, Sizes) for name in ("input_size", "output_size", "kernel", "stride", "dilation")),
        *((name, Sizes) for name in ("before", "after")),
        *((name, c_void_p) for name in ("input", "weights", "bias", "multipliers")),
    )


@dataclass(frozen=True)
class Choice:
    input_layout: Layout
    output_layout: Layout
    implementation: int


def request_without_data(problem: Problem, choice: Choice) -> Request:
    counts_padding = problem.kind == "avgpool" and problem.counts_padding
    is_transposed = problem.kind == "deconv"
    return Request(
        kind=KINDS.index("avgpool with padding" if counts_padding else problem.kind),
        input_layout=choice.input_layout,
        output_layout=choice.output_layout,
        implementation=choice.implementation,
        rank=len(problem.axes),
        is_quantised=problem.is_quantised,
        is_unsigned=bool(problem.input.dtype == np.uint8),
        input_zero_point=problem.in_quant.zero_point,
        clamp_min=problem.clamp[0],
        clamp_max=problem.clamp[1],
        batch=problem.batch,
        in_channels=problem.in_channels,
        out_channels=problem.out_channels,
        groups=problem.groups,
        input_size=Sizes(*problem.each("input")),
        output_size=Sizes(*problem.each("output")),
        after=Sizes(*(axis.after - (axis.extra if is_transposed else 0) for axis in problem.axes)),
        **{name: Sizes(*problem.each(name)) for name in ("kernel", "stride", "dilation", "before")},
    )


class OneDnnProgram(Program):
    def __init__(
        self, library: ctypes.CDLL, problem: Problem, choice: Choice, setup: Setup
    ) -> None:
        self.library, self.problem, self.threads = library, problem, setup.threads
        arrays = {"input": problem.input, "weights": problem.weights, "bias": problem.bias}
        if problem.is_quantised and problem.has_weights:
            arrays |= {"bias": problem.bias_in_codes, "multipliers": problem.multipliers}
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}

        request = request_without_data(problem, choice)
        request.copies = setup.copies
        for name, array in arrays.items():
            setattr(request, name, array.ctypes.data)
        library.omp_set_num_threads(self.threads)
        self.handle = library.onednn_create(ctypes.byref(request))
        if self.handle is None:
            raise UnsupportedError(library.onednn_error().decode())

    def seconds(self, calls: int) -> float:
        self.library.omp_set_num_threads(self.threads)
        return float(self.library.onednn_seconds(self.handle, calls))

    def output(self) -> Array:
        output = np.empty(self.problem.output_shape, self.problem.input.dtype)
        self.library.onednn_read_output(self.handle, output.ctypes.data)
        return output

    def close(self) -> None:
        self.library.onednn_destroy(self.handle)


def is_worth_trying(description: str, implementation: int) -> bool:
    """Reference code can take minutes on one layer, and SSE is never a good second choice."""
    is_reference = re.search(r"(^|[:+])ref", description)
    return not is_reference and not (implementation > 0 and "sse41" in description)


class OneDnn(Peer):
    """Any cap on its instruction set comes from the environment (worker.py)."""

    def __init__(self) -> None:
        self.library = load_library(Path(os.environ["PADFUSE_ONEDNN_SHIM"]), SIGNATURES)
        self.threads = int(os.environ["OMP_NUM_THREADS"])  # which implementations exist may vary

    def version(self) -> str:
        return str(self.library.onednn_version().decode())

    def candidates(self, problem: Problem) -> Iterator[Candidate]:
        self.library.omp_set_num_threads(self.threads)
        for planar in planar_forms(problem):
            for form in code_forms(planar):
                for description, choice in self._distinct_choices(form).items():
                    build = partial(OneDnnProgram, self.library, form, choice)
                    yield Candidate(description, form, build)

    def overhead(self, problem: Problem, copies: int) -> Program:
        choice = Choice(Layout.CHANNELS_LAST, Layout.CHANNELS_LAST, implementation=0)
        return OneDnnProgram(self.library, trivial_problem(batch=1), choice, Setup(1, copies))

    def _distinct_choices(self, problem: Problem) -> dict[str, Choice]:
        choices: dict[str, Choice] = {}
        for layouts, implementation in product(LAYOUT_PAIRS, range(IMPLEMENTATIONS_TRIED)):
            choice = Choice(*layouts, implementation)
            request = request_without_data(problem, choice)
            description = self.library.onednn_describe(ctypes.byref(request))
            if description is not None and is_worth_trying(description.decode(), implementation):
                choices.setdefault(description.decode(), choice)
        return choices


def create_peer() -> Peer:
    return OneDnn()
