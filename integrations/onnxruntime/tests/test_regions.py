"""Which nodes are claimed, and how they are grouped."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import (
    INFO,
    OPTIMISED,
    UNOPTIMISED,
    Graph,
    assert_close,
    check,
    cpu_session,
    layer_count,
    left_to_cpu,
    plugin_session,
    regions,
)
from onnx import TensorProto, helper

SHAPE = [1, 32, 12, 12]


@pytest.mark.parametrize("shape", [[1, 3, 64, 61], ["n", 3, "h", "w"]])
def test_a_residual_network_is_one_region(shape):
    g = Graph()
    x = g.node("Relu", g.conv(g.input(shape), 3, 16, (7, 7), strides=[2, 2], pads=[3] * 4))
    x = g.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for inputs, outputs, stride in [(16, 16, 1), (16, 32, 2), (32, 32, 1)]:
        y = g.node("Relu", g.same_conv(x, inputs, outputs, strides=[stride] * 2))
        y = g.same_conv(y, outputs, outputs)
        if stride > 1:
            x = g.conv(x, inputs, outputs, (1, 1), strides=[stride] * 2)
        x = g.node("Relu", g.node("Add", y, x))
    x = g.node("Flatten", g.node("GlobalAveragePool", x))
    check(g, x, left=["Flatten"], claim_all="0", level=OPTIMISED, feeds=[g.feeds(n=2, h=37, w=50)])


def test_a_vocoder_with_leading_activations_is_one_region():
    g = Graph()
    x = g.conv(g.pad(g.input([1, 16, "t"]), [3], [3], "reflect"), 16, 64, [7])
    x = g.deconv(g.node("LeakyRelu", x), 64, 32, [8], strides=[4], pads=[2, 2])
    for dilation in (1, 3):
        y = g.pad(g.node("LeakyRelu", x), [dilation], [dilation], "reflect")
        y = g.node("LeakyRelu", g.conv(y, 32, 32, [3], dilations=[dilation]))
        x = g.node("Add", g.conv(x, 32, 32, [1]), g.conv(y, 32, 32, [1]))
    y = g.node("Tanh", g.conv(g.node("LeakyRelu", x), 32, 1, [7]))
    check(g, y, claim_all="0", feeds=[g.feeds(t=20), g.feeds(t=9)])


def test_an_inverted_residual_with_a_gate_is_one_region():
    g = Graph()
    x = g.input([1, 24, 28, 28])
    y = g.node("HardSwish", g.conv(x, 24, 96, (1, 1)))
    y = g.node("HardSwish", g.same_conv(y, 96, 96, group=96))
    gate = g.node("Relu", g.conv(g.node("ReduceMean", y, g.integers(2, 3)), 96, 24, (1, 1)))
    y = g.node("Mul", y, g.node("HardSigmoid", g.conv(gate, 24, 96, (1, 1))))
    check(g, g.node("Add", g.conv(y, 96, 24, (1, 1)), x), claim_all="0", level=OPTIMISED)


def test_a_sum_broadcasts_or_not_as_the_sizes_turn_out():
    g = Graph()
    x = g.input([1, 4, "h", "w"])
    y = g.node("Add", g.conv(x, 4, 4), g.same_conv(x, 4, 4))
    check(g, y, feeds=[g.feeds(h=3, w=3)])


@pytest.mark.parametrize("name", ["?", "None", "-1", "*"])
def test_dimensions_of_one_name_may_differ(name):
    g = Graph()
    a, b = g.input([name, 4, name, name]), g.input([name, 4, name, name])
    y = g.node("Add", g.same_conv(a, 4, 4), b)
    shapes = [((2, 4, 5, 6), (1, 4, 1, 6)), ((1, 4, 1, 1), (3, 4, 2, 7)), ((1, 4, 3, 3),) * 2]
    check(g, y, feeds=[{a: g.normal(*first), b: g.normal(*second)} for first, second in shapes])


def test_sizes_that_are_guessed_apart_do_not_cost_a_region():
    g = Graph()
    x, skip = g.input([1, 32, "h", "w"]), g.input([1, 32, "h2", "w2"])
    up = g.deconv(x, 32, 32, (2, 2), strides=[2, 2])
    y = g.same_conv(g.node("Concat", up, skip, axis=1), 64, 64)
    check(g, y, claim_all="0", feeds=[g.feeds(h=3, w=4, h2=6, w2=8)])


def test_stale_shapes_inside_a_model_with_a_dynamic_input(capfd):
    g = Graph()
    x = g.node("Neg", g.input([1, 32, "h", "w"]))
    y = g.same_conv(g.node("Relu", g.same_conv(x, 32, 32)), 32, 32)
    fresh, stale = g.model(y), g.model(y)
    for node in stale.graph.node[:-1]:
        declared = helper.make_tensor_value_info(node.name, TensorProto.FLOAT, [1, 32, 16, 16])
        stale.graph.value_info.append(declared)
    costs = []
    for model in fresh, stale:
        session = plugin_session(model, claim_all="0", log=INFO)
        costs += re.findall(r"at \d+ cycles", capfd.readouterr().err)
        assert left_to_cpu(session) == ["Neg"]
        feeds = g.feeds(h=20, w=33)
        assert_close(session.run(None, feeds), cpu_session(fresh).run(None, feeds))
    assert costs[0] == costs[1]


def test_a_path_through_the_cpu_provider_splits_a_region():
    g = Graph()
    a = g.same_conv(g.input(SHAPE), 32, 32)
    b = g.same_conv(g.node("Neg", a), 32, 32)
    y = g.node("Add", a, b)
    session = check(g, y, left=["Neg"], region_count=2)
    assert sorted(regions(session), key=len) == [{a}, {b, y}]


def test_two_regions_do_not_feed_each_other():
    g = Graph()
    a, b = (g.same_conv(g.input(SHAPE), 32, 32) for _ in range(2))
    crossed = [g.node("Add", p, g.same_conv(g.node("Neg", q), 32, 32)) for p, q in [(a, b), (b, a)]]
    check(g, *crossed, left=["Neg", "Neg"], region_count=4)


@pytest.mark.parametrize(
    ("operator", "shape", "build"),
    [
        ("GlobalAveragePool", [1, 3, 256, 256], lambda g, x: g.node("GlobalAveragePool", x)),
        ("GlobalMaxPool", [1, 128, 1000], lambda g, x: g.node("GlobalMaxPool", x)),
        ("Conv", [1, 96, 112, 112], lambda g, x: g.same_conv(x, 96, 96, group=96, strides=[2, 2])),
        ("Conv", [1, 256, 28, 28], lambda g, x: g.conv(x, 256, 256, (1, 1))),
        ("Conv", [1, 512, 500], lambda g, x: g.conv(x, 512, 512, [1])),
        ("Conv", [1, 1, 16000], lambda g, x: g.conv(x, 1, 512, [10], strides=[5])),
    ],
)
def test_a_lone_cheap_layer_is_left_unless_all_is_claimed(operator, shape, build):
    g = Graph()
    y = build(g, g.input(shape))
    check(g, y, left=[operator], region_count=0, claim_all="0")
    check(g, y, claim_all="1")


@pytest.mark.parametrize(
    ("operator", "build"),
    [
        ("MaxPool", lambda g, x: g.node("MaxPool", x, kernel_shape=[9, 9])),
        ("GlobalAveragePool", lambda g, x: g.node("GlobalAveragePool", x)),
    ],
)
def test_a_layer_that_needs_no_conversion_is_still_judged_by_its_cost(operator, build):
    if not re.search(r"\b(fma|asimd)\b", Path("/proc/cpuinfo").read_text(encoding="utf-8")):
        pytest.skip("the scalar kernels are this CPU's best")
    g = Graph()
    y = build(g, g.input([1, 1, 480, 640]))
    check(g, y, left=[operator], region_count=0, claim_all="0", max_isa="scalar")


def test_a_pool_that_the_cpu_provider_runs_in_8_bits_is_left():
    g = Graph()
    quantisation = g.constant(0.5), g.constant(128, np.uint8)
    x = g.node("QuantizeLinear", g.input([1, 64, 28, 28]), *quantisation)
    y = g.node("MaxPool", g.node("DequantizeLinear", x, *quantisation), kernel_shape=[5, 5])
    assert regions(plugin_session(g.model(y), claim_all="0")) == []


def test_a_lone_activation_is_never_claimed():
    g = Graph()
    check(g, g.node("Relu", g.input(SHAPE)), left=["Relu"], region_count=0)


def test_what_would_only_add_conversions_is_left():
    g = Graph()
    x = g.node("Add", g.input([1, 64, 24, 24]), g.input([1, 64, 24, 24]))
    pad = g.pad(x, [1, 1], [1, 1], "reflect")
    conv = g.conv(pad, 64, 64)
    session = check(g, conv, g.node("Tanh", conv), left=["Add", "Tanh"], claim_all="0")
    assert regions(session) == [{pad, conv}]


@pytest.mark.parametrize("sizes", [[9], [5, 6], [3, 4, 5]])
def test_transposes_at_the_edges_are_absorbed(sizes, capfd):
    g = Graph()
    axes = list(range(2, 2 + len(sizes)))
    x = g.node("Transpose", g.input([2, *sizes, 6]), perm=[0, axes[-1], *(a - 1 for a in axes)])
    y = g.conv(x, 6, 7, [2] * len(sizes))
    last = g.node("Transpose", y, perm=[0, *axes, 1])
    check(g, last, log=INFO)
    assert layer_count(capfd.readouterr().err) == 1
    check(g, last, y, x)
    # What follows would take another axis for its channels.
    check(g, g.node("Add", last, g.weights(7)), left=["Add"])
    check(g, g.conv(last, sizes[0] - 1, 3, [1] * len(sizes)), region_count=2)


def test_other_transposes_are_left():
    g = Graph()
    y = g.same_conv(g.input(SHAPE), 32, 32)
    check(g, g.node("Transpose", y, perm=[0, 1, 3, 2]), left=["Transpose"])


def test_a_mean_without_its_axes_ends_a_region():
    g = Graph()
    y = g.same_conv(g.input([1, 4, 5, 6]), 4, 6)
    mean = g.node("ReduceMean", y, g.integers(-1, 2), keepdims=0)
    check(g, mean)
    check(g, g.same_conv(g.node("Mul", y, mean), 6, 2), region_count=2)


@pytest.mark.parametrize("level", [UNOPTIMISED, OPTIMISED])
def test_branches_of_an_if(level):
    g = Graph()
    x = g.same_conv(g.input(SHAPE), 32, 32)
    outer_weights = g.weights(32, 32, 3, 3)
    yes, no = Graph(prefix="yes"), Graph(prefix="no")
    condition = g.input([], TensorProto.BOOL)
    y = g.node(
        "If",
        condition,
        then_branch=yes.proto(yes.node("Relu", yes.node("Conv", x, outer_weights))),
        else_branch=no.proto(no.conv(x, 32, 32)),
    )
    feeds = [{**g.feeds(), condition: np.array(flag)} for flag in (True, False)]
    check(g, y, g.node("Relu", x), left=["If"], region_count=3, feeds=feeds, level=level)


def test_the_body_of_a_loop():
    body = Graph(prefix="body")
    body.input([], TensorProto.INT64)
    go_on = body.node("Identity", body.input([], TensorProto.BOOL))
    shrunk = body.node("Tanh", body.conv(body.input([1, 32, "h", "w"]), 32, 32))
    g = Graph()
    trips, start = g.constant(3, np.int64), g.constant(True, np.bool_)
    x = g.input([1, 32, "h0", "w0"])
    y = g.node("Loop", trips, start, x, body=body.proto(go_on, shrunk))
    check(g, y, left=["Identity", "Loop"], feeds=[g.feeds(h0=12, w0=9)])
