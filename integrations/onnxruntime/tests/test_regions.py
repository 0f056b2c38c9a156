"""Which nodes are claimed, and how they are grouped."""

import numpy as np
import pytest
from harness import OPTIMISED, UNOPTIMISED, Graph, check, regions
from onnx import TensorProto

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


def test_a_sum_that_might_broadcast_is_left():
    g = Graph()
    x = g.input([1, 4, "h", "w"])
    y = g.node("Add", g.conv(x, 4, 4), g.same_conv(x, 4, 4))
    check(g, y, left=["Add"], feeds=[g.feeds(h=3, w=3)])


def test_sizes_are_followed_down_and_up():
    g = Graph()
    x = g.input([1, 4, "h", "w"])
    down = g.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    first = g.deconv(down, 4, 4, (2, 2), strides=[2, 2])
    second = g.deconv(down, 4, 4, (4, 4), strides=[2, 2], pads=[1] * 4)
    total = g.node("Add", first, second)
    check(g, total, feeds=[g.feeds(h=7, w=4)])
    # Halving and doubling gives the size back only if it is even.
    check(g, g.node("Add", total, x), left=["Add"], feeds=[g.feeds(h=6, w=4)])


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
    ("operator", "build"),
    [
        ("GlobalAveragePool", lambda g, x: g.node("GlobalAveragePool", x)),
        ("MaxPool", lambda g, x: g.node("MaxPool", x, kernel_shape=[2, 2])),
        ("Conv", lambda g, x: g.same_conv(x, 32, 32, group=32)),
        ("Conv", lambda g, x: g.conv(x, 32, 32, (1, 1))),
    ],
)
def test_a_lone_cheap_layer_is_left_unless_all_is_claimed(operator, build):
    g = Graph()
    y = build(g, g.input(SHAPE))
    check(g, y, left=[operator], region_count=0, claim_all="0")
    check(g, y, claim_all="1")


def test_a_lone_activation_is_never_claimed():
    g = Graph()
    check(g, g.node("Relu", g.input(SHAPE)), left=["Relu"], region_count=0)


def test_what_neither_fuses_nor_saves_a_conversion_is_left():
    g = Graph()
    x = g.node("InstanceNormalization", g.input(SHAPE), g.weights(32), g.weights(32))
    pad = g.pad(g.node("Relu", x), [1, 1], [1, 1], "reflect")
    conv = g.conv(pad, 32, 32)
    left = ["InstanceNormalization", "Relu", "Tanh"]
    session = check(g, conv, g.node("Tanh", conv), left=left, claim_all="0")
    assert regions(session) == [{pad, conv}]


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
