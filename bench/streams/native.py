"""A model in padfuse, through shim.cpp. Its tensors are [frames][channels]."""

import ctypes
from ctypes import c_bool, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from .models import Activation, Convolution, Floats, Model

SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "model_new": (c_void_p, [c_int64, c_int64]),
    "model_free": (None, [c_void_p]),
    "model_add_layer": (c_char_p, [c_void_p, c_int64, c_char_p, c_void_p, c_void_p]),
    "model_add_sum": (None, [c_void_p, c_int64, c_int64]),
    "model_plan": (c_char_p, [c_void_p, c_bool, c_bool]),
    "model_most_outputs": (c_int64, [c_void_p]),
    "model_state_size": (c_size_t, [c_void_p]),
    "model_run": (c_char_p, [c_void_p, c_void_p, c_void_p]),
    "model_push": (c_char_p, [c_void_p, c_void_p, c_int64, c_void_p, c_void_p]),
}


def load(path: Path) -> ctypes.CDLL:
    shim = ctypes.CDLL(str(path))
    for name, (result, arguments) in SIGNATURES.items():
        getattr(shim, name).restype, getattr(shim, name).argtypes = result, arguments
    return shim


def _check(reason: bytes | None) -> None:
    if reason:
        raise RuntimeError(reason.decode())


def _notation(node: Convolution) -> str:
    """The length in it is not used."""
    outputs, kernel, inputs = node.weights.shape
    return (
        f"{'deconv' if node.is_transposed else 'conv'} in=1,64,{inputs} out={outputs} "
        f"kernel={kernel} stride={node.stride} dilation={node.dilation} "
        f"pad={node.pads[0]}:{node.pads[1]}{'' if node.is_transposed else ' border=reflect'}"
    )


class Network:
    """Planned for `length` frames of the input: all of them, or the most in a push."""

    def __init__(
        self, shim: ctypes.CDLL, model: Model, length: int, *, is_stream: bool, direct_only: bool
    ) -> None:
        self._shim = shim
        self._handle = shim.model_new(model.channels[0], length)
        self._given = c_int64()
        for node in model.nodes:
            if isinstance(node, Convolution):
                data = (node.weights.ctypes.data, node.bias.ctypes.data)
                layer = _notation(node).encode()
                _check(shim.model_add_layer(self._handle, node.source, layer, *data))
            elif isinstance(node, Activation):
                layer = f"maxpool in=1,1,1 kernel=1 stride=1 act={node.name}".encode()
                _check(shim.model_add_layer(self._handle, node.source, layer, None, None))
            else:
                shim.model_add_sum(self._handle, node.source, node.other)
        _check(shim.model_plan(self._handle, is_stream, direct_only))
        rows = shim.model_most_outputs(self._handle)
        self._output = np.empty((rows, model.channels[-1]), np.float32)
        self.state_size: int = shim.model_state_size(self._handle)

    def __del__(self) -> None:
        self._shim.model_free(self._handle)

    def run(self, signal: Floats) -> Floats:
        _check(self._shim.model_run(self._handle, signal.ctypes.data, self._output.ctypes.data))
        return self._output

    def push(self, chunk: Floats) -> Floats:
        output, given = self._output.ctypes.data, ctypes.byref(self._given)
        _check(self._shim.model_push(self._handle, chunk.ctypes.data, len(chunk), output, given))
        return self._output[: self._given.value]
