"""Builds quantised models, and compares their codes with the CPU provider's."""

import platform
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import (
    CONTRIB,
    OPTIMISED,
    UNOPTIMISED,
    Graph,
    cpu_session,
    left_to_cpu,
    plugin_session,
    regions,
)
from onnx import helper

U8, S8 = np.uint8, np.int8
# Without VNNI, the CPU provider's kernels for uint8 by int8 saturate on x86.
CPU_IS_EXACT = platform.machine() != "x86_64" or "vnni" in Path("/proc/cpuinfo").read_text()


class Codes(NamedTuple):
    """A tensor of codes, and what they stand for."""

    name: str
    scale: float
    zero_point: int
    dtype: type


class QuantisedGraph(Graph):
    """Zero points are given as for uint8, and are moved down for int8."""

    def __init__(self, dtype=U8, qlinear=False, domain="", **others):
        super().__init__(**{"opset": 21, **others})
        self.dtype, self.qlinear, self.domain = dtype, qlinear, domain

    def encoding(self, scale, zero_point, dtype=None):
        dtype = dtype or self.dtype
        return Codes("", scale, zero_point + np.iinfo(dtype).min, dtype)

    def random_codes(self, shape, dtype):
        return self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)

    def codes(self, shape, scale=0.03, zero_point=121, dtype=None):
        encoding = self.encoding(scale, zero_point, dtype)
        element = helper.np_dtype_to_tensor_dtype(np.dtype(encoding.dtype))
        return encoding._replace(name=self.input(shape, element))

    def constant_codes(self, shape, scale=0.01, zero_point=100):
        name = self.constant(self.random_codes(shape, self.dtype), self.dtype)
        return self.encoding(scale, zero_point)._replace(name=name)

    def parameters(self, x):
        return self.constant(x.scale), self.constant(x.zero_point, x.dtype)

    def dequantise(self, x, **attributes):
        parameters = self.parameters(x)
        return self.node("DequantizeLinear", x.name, *parameters, domain=self.domain, **attributes)

    def quantise(self, name, to):
        name = self.node("QuantizeLinear", name, *self.parameters(to), domain=self.domain)
        return to._replace(name=name)

    def reals(self, inputs):
        return [self.dequantise(x) if isinstance(x, Codes) else x for x in inputs]

    def unit(self, operator, *inputs, to=None, **attributes):
        """In QDQ form, or as a QLinear operator. The result's encoding defaults to the input's."""
        to = to or next(x for x in inputs if isinstance(x, Codes))
        if not self.qlinear:
            return self.quantise(self.node(operator, *self.reals(inputs), **attributes), to)
        triples = [name for x in inputs for name in (x.name, *self.parameters(x))]
        result = self.parameters(to)
        operands = [*result, *triples] if operator == "Concat" else [*triples, *result]
        name = self.node(f"QLinear{operator}", *operands, domain=CONTRIB, **attributes)
        return to._replace(name=name)

    def on_codes(self, operator, x, *others, **attributes):
        """An operator that only moves codes, with or without the nodes around it."""
        if not self.qlinear:
            return self.unit(operator, x, *others, **attributes)
        others = [each.name if isinstance(each, Codes) else each for each in others]
        return x._replace(name=self.node(operator, x.name, *others, **attributes))

    def filters(self, shape, scale, dtype=S8, zero_point=0, axis=None):
        """With an axis, every other channel has half of the scale."""
        count = () if axis is None else (shape[axis],)
        scales = np.resize([scale, scale / 2], count) if count else scale
        weights = Codes(
            self.constant(self.random_codes(shape, dtype), dtype),
            np.asarray(scales, np.float32),
            np.resize(zero_point, count),
            dtype,
        )
        return weights, {} if axis is None else {"axis": axis}

    def bias(self, x, weights, count):
        name = self.constant(self.random.integers(-3000, 3000, count), np.int32)
        scales = np.float32(x.scale) * weights.scale
        return Codes(name, scales, np.zeros(np.shape(scales)), np.int32)

    def real_conv(self, x, shape, scale=0.002, operator="Conv", weights=(), **attributes):
        """Without its QuantizeLinear."""
        w, axis = self.filters(shape, scale, **dict(weights))
        bias = self.bias(x, w, shape[1 if operator == "ConvTranspose" else 0])
        operands = self.dequantise(x), self.dequantise(w, **axis), self.dequantise(bias, axis=0)
        return self.node(operator, *operands, **attributes)

    def quantised_conv(self, x, shape, to=None, scale=0.002, weights=(), **attributes):
        to = to or self.encoding(0.04, 131)
        if not self.qlinear:
            return self.quantise(self.real_conv(x, shape, scale, weights=weights, **attributes), to)
        w, _ = self.filters(shape, scale, **dict(weights))
        operands = [x.name, *self.parameters(x), w.name, *self.parameters(w), *self.parameters(to)]
        name = self.node("QLinearConv", *operands, self.bias(x, w, shape[0]).name, **attributes)
        return to._replace(name=name)

    def exact_layer(self, x):
        """A pool that changes nothing, so that the nodes beside it form a region."""
        return self.on_codes("MaxPool", x, kernel_shape=[1, 1])

    def model(self, *outputs):
        return super().model(*(x.name if isinstance(x, Codes) else x for x in outputs))

    def feeds(self, **sizes):
        feeds = super().feeds(**sizes)
        for value in self.inputs:
            dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            if dtype != np.float32:
                feeds[value.name] = self.random_codes(feeds[value.name].shape, dtype)
        return feeds


def assert_within_one_code(results, expected):
    """Most codes must be equal, or a wrong zero point or rounding could pass."""
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert len(np.unique(wanted)) > 2
        differences = np.abs(result.astype(int) - wanted)
        assert differences.max() <= 1
        assert differences.mean() < 0.05


def check_codes(build, dtype=U8, qlinear=False, left=(), region_count=1, **settings):
    """`build` adds nodes to a graph, and returns its outputs.

    The exact answer is that of the QDQ form with optimisations off, which runs in float32."""
    graph, plain = QuantisedGraph(dtype, qlinear, **settings), QuantisedGraph(dtype, **settings)
    model, feeds = graph.model(*build(graph)), graph.feeds()
    oracles = [cpu_session(plain.model(*build(plain)))]
    if CPU_IS_EXACT:
        oracles.append(cpu_session(model, OPTIMISED))
    for level in UNOPTIMISED, OPTIMISED:
        session = plugin_session(model, level)
        if level == UNOPTIMISED:
            assert left_to_cpu(session) == sorted(left)
        assert len(regions(session)) == region_count
        for oracle in oracles:
            assert_within_one_code(session.run(None, feeds), oracle.run(None, feeds))
