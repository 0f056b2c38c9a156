"""XNNPACK, as LiteRT's interpreter runs it: a model of one layer, wholly delegated."""

import math
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from ..errors import UnsupportedError
from ..native import Array
from ..problem import Axis, Problem, mirrored, planar_forms, trivial_problem, with_codes
from ..program import Candidate, Peer, Program, Setup, distinct_weights, seconds_per_call
from .litert_model import ModelWriter, per_channel, per_tensor

# LiteRT has no explicit pads, but XNNPACK folds a PAD of zeros into the convolution after it.
SAME, VALID, PAD_THEN_VALID, REDUCTION = "SAME", "VALID", "PAD, VALID", "reduction"
ACTIVATIONS = {
    (-math.inf, math.inf): "NONE",
    (0, math.inf): "RELU",
    (0, 6): "RELU6",
    (-1, 1): "RELU_N1_TO_1",
}


def is_same_padding(axis: Axis) -> bool:
    total = max(axis.before + axis.reach_after, 0)
    return axis.output == math.ceil(axis.input / axis.stride) and axis.before == total // 2


def is_same_cropping(axis: Axis) -> bool:
    total = max(axis.extent - axis.stride, 0)
    return axis.output == axis.input * axis.stride and axis.before == total // 2


def spellings(problem: Problem) -> Iterator[tuple[str, Problem]]:
    """The ways in which LiteRT can express this layer's padding."""
    if problem.is_global_pool:
        yield REDUCTION, problem
    if not any(axis.is_padded for axis in problem.axes):
        yield VALID, problem
    elif problem.kind == "deconv":
        if all(is_same_cropping(axis) for axis in problem.axes):
            yield SAME, problem
    elif problem.kind == "avgpool" and problem.counts_padding:
        yield PAD_THEN_VALID, problem
    elif all(is_same_padding(axis) for axis in problem.axes):
        yield SAME, problem
    elif all(is_same_padding(axis) for axis in mirrored(problem).axes):
        yield SAME, mirrored(problem)
    elif problem.has_weights:
        yield PAD_THEN_VALID, problem


class LayerWriter:
    def __init__(self, problem: Problem, spelling: str) -> None:
        self.problem, self.spelling = problem, spelling
        self.model = ModelWriter()
        self.window = {
            "padding": schema.Padding.SAME if spelling == SAME else schema.Padding.VALID,
            "strideH": problem.axes[0].stride,
            "strideW": problem.axes[1].stride,
            "fusedActivationFunction": getattr(
                schema.ActivationFunctionType, ACTIVATIONS[problem.clamp]
            ),
        }

    def write(self, copies: int) -> bytes:
        source = self._activations(self.problem.input.shape, is_output=False)
        if copies == 1:
            return self.model.finish(source, [self._layer(source, 0)])
        samples = [self._first_element(self._layer(source, copy)) for copy in range(copies)]
        return self.model.finish(source, samples)

    def _activations(self, shape: tuple[int, ...], *, is_output: bool) -> int:
        quant = self.problem.out_quant if is_output else self.problem.in_quant
        quantisation = per_tensor(quant) if self.problem.is_quantised else None
        return self.model.tensor(shape, self.problem.input.dtype, quantisation)

    def _first_element(self, tensor: int) -> int:
        """Keeps a copy from being optimised away, yet lets the next one reuse its buffer."""
        inputs = [tensor, self.model.integers([0] * 4), self.model.integers([1] * 4)]
        element = self._activations((1,) * 4, is_output=True)
        return self.model.operator("SLICE", inputs, element, "SliceOptions")

    def _layer(self, source: int, copy: int) -> int:
        if self.spelling == PAD_THEN_VALID:
            source = self._padded(source)
        result = self._activations(self.problem.output_shape, is_output=True)
        if self.problem.has_weights:
            return self._convolution(source, result, copy)
        return self._pool(source, result)

    def _padded(self, source: int) -> int:
        pads = [(0, 0), *((axis.before, axis.after) for axis in self.problem.axes), (0, 0)]
        shape = tuple(n + sum(pad) for n, pad in zip(self.problem.input.shape, pads, strict=True))
        padded = self._activations(shape, is_output=False)
        return self.model.operator("PAD", [source, self.model.integers(pads)], padded, "PadOptions")

    def _pool(self, source: int, result: int) -> int:
        is_maximum = self.problem.kind == "maxpool"
        if self.spelling == REDUCTION:
            inputs = [source, self.model.integers([1, 2])]
            name = "REDUCE_MAX" if is_maximum else "MEAN"
            return self.model.operator(name, inputs, result, "ReducerOptions", keepDims=True)
        height, width = self.problem.each("kernel")
        fields = self.window | {"filterHeight": height, "filterWidth": width}
        name = "MAX_POOL_2D" if is_maximum else "AVERAGE_POOL_2D"
        return self.model.operator(name, [source], result, "Pool2DOptions", **fields)

    def _weights_and_bias(self, weights: Array, channel_axis: int) -> list[int]:
        problem = self.problem
        if not problem.is_quantised:
            return [self.model.constant(weights), self.model.constant(problem.bias)]
        bias_scales = problem.scales * np.float32(problem.in_quant.scale)
        return [
            self.model.constant(weights, per_channel(problem.scales, channel_axis)),
            self.model.constant(problem.bias, per_channel(bias_scales, 0)),
        ]

    def _convolution(self, source: int, result: int, copy: int) -> int:
        problem, operator = self.problem, self.model.operator
        weights = distinct_weights(problem.weights, copy)
        if problem.kind == "deconv":
            filters, bias = self._weights_and_bias(weights, 0)
            inputs = [self.model.integers(problem.output_shape), filters, source, bias]
            return operator("TRANSPOSE_CONV", inputs, result, "TransposeConvOptions", **self.window)

        height, width = problem.each("dilation")
        fields = self.window | {"dilationHFactor": height, "dilationWFactor": width}
        if problem.groups == 1 or problem.groups != problem.in_channels:
            inputs = [source, *self._weights_and_bias(weights, 0)]
            return operator("CONV_2D", inputs, result, "Conv2DOptions", **fields)
        inputs = [source, *self._weights_and_bias(weights.swapaxes(0, 3), 3)]
        fields["depthMultiplier"] = problem.out_channels // problem.groups
        return operator("DEPTHWISE_CONV_2D", inputs, result, "DepthwiseConv2DOptions", **fields)


def is_wholly_delegated(interpreter: Any) -> bool:
    """Otherwise LiteRT's own kernels would be timed in XNNPACK's name."""
    last = interpreter._get_ops_details()[-1]  # it has no public way to tell
    inputs = {tensor["index"] for tensor in interpreter.get_input_details()}
    outputs = {tensor["index"] for tensor in interpreter.get_output_details()}
    spans_graph = inputs <= set(last["inputs"]) and outputs <= set(last["outputs"])
    return last["op_name"] == "DELEGATE" and spans_graph


class XnnpackProgram(Program):
    def __init__(self, problem: Problem, spelling: str, setup: Setup) -> None:
        model = LayerWriter(problem, spelling).write(setup.copies)
        self.interpreter = Interpreter(model_content=model, num_threads=setup.threads)
        self.interpreter.allocate_tensors()
        if not is_wholly_delegated(self.interpreter):
            raise UnsupportedError("LiteRT does not hand this layer to XNNPACK")
        source = self.interpreter.get_input_details()[0]["index"]
        self.interpreter.set_tensor(source, np.ascontiguousarray(problem.input))

    def seconds(self, calls: int) -> float:
        return seconds_per_call(self.interpreter.invoke, calls)

    def output(self) -> Array:
        result = self.interpreter.get_output_details()[0]["index"]
        return np.asarray(self.interpreter.get_tensor(result))

    def close(self) -> None:
        del self.interpreter


def check_support(problem: Problem) -> None:
    if len(problem.axes) == 3:
        raise UnsupportedError("no 3-D kernels")
    if problem.clamp not in ACTIVATIONS:
        raise UnsupportedError("LiteRT cannot express this clamp")
    if problem.kind != "conv" and (max(problem.each("dilation")) > 1 or problem.groups > 1):
        raise UnsupportedError("LiteRT has dilation and groups only in convolutions")


class Xnnpack(Peer):
    repeats_small_layers = True
    has_private_threads = True

    def version(self) -> str:
        return f"LiteRT {metadata.version('ai-edge-litert')}"

    def candidates(self, problem: Problem) -> Iterator[Candidate]:
        check_support(problem)
        forms = planar_forms(with_codes(problem, "int8"))
        spelt = [pair for form in forms for pair in spellings(form)]
        if not spelt:
            raise UnsupportedError("LiteRT cannot express these pads")
        for spelling, form in spelt:
            yield Candidate(spelling, form, partial(XnnpackProgram, form, spelling))

    def overhead(self, problem: Problem, copies: int) -> Program:
        return XnnpackProgram(trivial_problem(batch=1), VALID, Setup(1, copies))


def create_peer() -> Peer:
    return Xnnpack()
