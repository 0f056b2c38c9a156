"""What every contender provides: programs that can be timed, and candidates for the fastest."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .errors import UnsupportedError
from .native import Array
from .problem import Problem

CACHE_LINE = 64


@dataclass(frozen=True)
class Setup:
    threads: int
    copies: int = 1  # of the layer in one call, each with its own weights, on the same tensors


class Program(ABC):
    @abstractmethod
    def seconds(self, calls: int) -> float:
        """Makes that many calls and returns the time of one."""

    @abstractmethod
    def output(self) -> Array:
        """Channels last. Asked only of a program with one copy, after a call."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Candidate:
    """One way for a peer to run a layer. Building it may raise UnsupportedError."""

    algorithm: str
    problem: Problem
    build: Callable[[Setup], Program]

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.algorithm, self.problem.form]))


class Peer(ABC):
    #: Whether a call costs so much that a small layer must be repeated within one.
    repeats_small_layers = False
    #: Whether each program has threads of its own, which spin for a while after a call.
    has_private_threads = False
    #: Whether it is given weights with a zero point, and averages that change the quantisation.
    takes_weight_zero_point = False
    rescales_averages = False

    def check_quantisation(self, problem: Problem) -> None:
        if problem.weight_zero_point and not self.takes_weight_zero_point:
            raise UnsupportedError("weights with a zero point are not compared")
        if problem.is_rescaling_pool and not self.rescales_averages:
            raise UnsupportedError("averages that rescale are not compared")

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def candidates(self, problem: Problem) -> Iterator[Candidate]:
        """Raises UnsupportedError if there are none."""

    @abstractmethod
    def overhead(self, problem: Problem, copies: int) -> Program:
        """The same calls, on one thread, with next to no work in them."""


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def aligned(array: Array) -> Array:
    """A contiguous copy that starts on a cache line, as padfuse's tensors do."""
    memory = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def distinct_weights(weights: Array, copy: int) -> Array:
    """Some runtimes keep equal weights once, which would leave later copies' in cache."""
    return np.roll(weights, copy)
