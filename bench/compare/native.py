"""Bindings for native/padfuse_shim.cpp."""

import ctypes
import json
import math
import os
from ctypes import c_bool, c_char_p, c_double, c_size_t, c_uint, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import BadInputError, UnsupportedError

Array = NDArray[Any]
Signatures = dict[str, tuple[Any, list[Any]]]

SIGNATURES: Signatures = {
    "shim_error": (c_char_p, []),
    "shim_version": (c_char_p, []),
    "shim_chosen_isa": (c_char_p, [c_char_p]),
    "shim_read_list": (c_char_p, [c_char_p]),
    "shim_read_argument": (c_char_p, [c_char_p, c_char_p]),
    "shim_problem_create": (c_void_p, [c_char_p, c_bool, c_char_p, c_bool]),
    "shim_problem_destroy": (None, [c_void_p]),
    "shim_problem_json": (c_char_p, [c_void_p]),
    "shim_problem_input": (c_void_p, [c_void_p]),
    "shim_problem_weights": (c_void_p, [c_void_p]),
    "shim_problem_bias": (c_void_p, [c_void_p]),
    "shim_problem_scales": (c_void_p, [c_void_p]),
    "shim_layer_work": (c_void_p, [c_void_p, c_bool, c_size_t, c_size_t]),
    "shim_pad_work": (c_void_p, [c_void_p, c_uint, c_size_t]),
    "shim_compute_work": (c_void_p, [c_void_p, c_size_t]),
    "shim_bandwidth_work": (c_void_p, [c_void_p, c_size_t]),
    "shim_work_destroy": (None, [c_void_p]),
    "shim_work_seconds": (c_double, [c_void_p, c_size_t]),
    "shim_work_facts": (c_char_p, [c_void_p]),
    "shim_work_output": (c_void_p, [c_void_p]),
}


def load_library(path: Path, signatures: Signatures) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, arguments) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def copy_of_memory(address: int, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, address, math.prod(shape) * array.itemsize)
    return array


@dataclass(frozen=True)
class ListedLayer:
    name: str
    text: str


@dataclass(frozen=True)
class LayerRequest:
    """From which every process makes the same layer, with the same data."""

    text: str
    quantised: bool = False
    isa: str = "auto"
    size_hint: bool = True


class Shim:
    def __init__(self, path: Path) -> None:
        self.library = load_library(path, SIGNATURES)

    def error(self) -> str:
        return str(self.library.shim_error().decode(errors="replace"))

    def version(self) -> str:
        return str(self.library.shim_version().decode())

    def chosen_isa(self, name: str) -> str:
        return self._text_or_bad_input(self.library.shim_chosen_isa(os.fsencode(name)))

    def read_list(self, path: Path) -> list[ListedLayer]:
        return self._layers(self.library.shim_read_list(os.fsencode(path)))

    def read_argument(self, argument: str, default_name: str) -> list[ListedLayer]:
        return self._layers(
            self.library.shim_read_argument(os.fsencode(argument), default_name.encode())
        )

    def checked(self, handle: int | None) -> int:
        if handle is None:
            raise UnsupportedError(self.error())
        return handle

    def _text_or_bad_input(self, text: bytes | None) -> str:
        if text is None:
            raise BadInputError(self.error())
        return text.decode(errors="replace")

    def _layers(self, lines: bytes | None) -> list[ListedLayer]:
        text = self._text_or_bad_input(lines).removesuffix("\n")
        return [ListedLayer(*line.split(" ", 1)) for line in text.split("\n")]


class NativeLayer:
    """A layer and its random data, held by the shim."""

    def __init__(self, shim: Shim, request: LayerRequest) -> None:
        self.shim = shim
        self.handle = shim.checked(
            shim.library.shim_problem_create(
                request.text.encode(), request.quantised, request.isa.encode(), request.size_hint
            )
        )
        self.description: dict[str, Any] = json.loads(shim.library.shim_problem_json(self.handle))

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        address = getattr(self.shim.library, f"shim_problem_{name}")(self.handle)
        return copy_of_memory(address, shape, dtype)

    def shape(self, side: str) -> tuple[int, ...]:
        """Of the "input" or the "output"."""
        channels = self.description["in_channels" if side == "input" else "out_channels"]
        sizes = [axis[side] for axis in self.description["axes"]]
        return (self.description["batch"], *sizes, channels)

    def close(self) -> None:
        self.shim.library.shim_problem_destroy(self.handle)
