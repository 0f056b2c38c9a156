"""Pads, sums, activations and concatenations run inside their neighbours."""

import math

import numpy as np
import pytest
from harness import CONTRIB, INFO, OPTIMISED, Graph, check, layer_count, node_count

SHAPE = [2, 8, 9, 10]


@pytest.fixture
def check_layers(capfd):
    def check_and_count(count, *arguments, **options):
        check(*arguments, log=INFO, **options)
        assert layer_count(capfd.readouterr().err) == count

    return check_and_count


def pool(g, operator, x, **attributes):
    return g.node(operator, x, kernel_shape=[3, 3], strides=[2, 2], **attributes)


READERS = {
    "conv": lambda g, x: g.conv(x, 8, 5),
    "max": lambda g, x: pool(g, "MaxPool", x),
    "max, ceil": lambda g, x: pool(g, "MaxPool", x, ceil_mode=1),
    "average": lambda g, x: pool(g, "AveragePool", x),
    "average, ceil": lambda g, x: pool(g, "AveragePool", x, ceil_mode=1),
    "norm": lambda g, x: pool(g, "LpPool", x),
}
FILLS = [("constant", None), ("constant", 1.5), ("reflect", None), ("edge", None), ("wrap", None)]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("mode", "value"), FILLS)
def test_pad(mode, value, reader, check_layers):
    g = Graph()
    check_layers(1, g, READERS[reader](g, g.pad(g.input(SHAPE), [1, 0], [4, 2], mode, value)))


@pytest.mark.parametrize(("mode", "value"), FILLS)
def test_negative_pads(mode, value, check_layers):
    g = Graph()
    check_layers(1, g, g.conv(g.pad(g.input(SHAPE), [-1, 2], [-2, 1], mode, value), 8, 5))
    g = Graph()
    y = g.conv(g.pad(g.input(SHAPE), [-1, 2], [2, -3], mode, value), 8, 5)
    check_layers(1, g, y, left=["Pad"] if mode in ("reflect", "wrap") else [])


@pytest.mark.parametrize(
    ("pad", "reader", "layers"),
    [
        (([1, 2], [0, 1]), lambda g, x: g.same_conv(x, 8, 5), 1),
        (([1, 0], [2, 0], "reflect"), lambda g, x: g.conv(x, 8, 5, pads=[0, 1, 0, 1]), 1),
        (([1, 0], [2, 0], "constant", 2), lambda g, x: pool(g, "MaxPool", x, pads=[0, 1, 0, 1]), 1),
        (([1, 0], [2, 0], "constant", 2), lambda g, x: g.conv(x, 8, 5, pads=[0, 1, 0, 1]), 2),
        (([1, 1], [1, 1], "reflect"), lambda g, x: g.same_conv(x, 8, 5), 2),
        (([-1, 1], [1, 1]), lambda g, x: g.same_conv(x, 8, 5), 2),
        (([1, 1], [1, 1]), lambda g, x: g.conv(x, 8, 5, auto_pad="SAME_UPPER"), 2),
        (([1, 1], [1, 1]), lambda g, x: pool(g, "MaxPool", x, pads=[1] * 4), 2),
        (([1, 1], [1, 1]), lambda g, x: pool(g, "AveragePool", x, pads=[1] * 4), 2),
        (([1, 1], [1, 1]), lambda g, x: g.deconv(x, 8, 5), 2),
        (([1, 1], [1, 1]), lambda g, x: g.node("GlobalAveragePool", x), 2),
    ],
)
def test_a_pad_merges_with_a_node_only_where_exact(pad, reader, layers, check_layers):
    g = Graph()
    check_layers(layers, g, reader(g, g.pad(g.input(SHAPE), *pad)))


def test_pad_with_axes(check_layers):
    g = Graph()
    pads, axes = g.constant([1, 2, 3, 0], np.int64), g.constant([-1, 2], np.int64)
    check_layers(1, g, g.conv(g.node("Pad", g.input(SHAPE), pads, "", axes, mode="edge"), 8, 5))


def test_pad_with_attributes(check_layers):
    g = Graph(opset=10)
    x = g.node("Pad", g.input(SHAPE), pads=[0, 0, 1, 2, 0, 0, 3, 0], value=-2.0)
    check_layers(1, g, g.conv(x, 8, 5))


def test_a_shared_pad(check_layers):
    g = Graph()
    x = g.pad(g.input(SHAPE), [1, 1], [1, 1], "reflect")
    readers = g.conv(x, 8, 5), pool(g, "MaxPool", x)
    check_layers(2, g, *readers)
    check_layers(3, g, *readers, x)


def gelu(g, x, order):
    scaled = g.node("Div", x, g.constant(math.sqrt(2)))
    gate = g.node("Add", g.node("Erf", scaled), g.constant(1))
    first, second, third = ({"x": x, "g": gate, "h": g.constant(0.5)}[name] for name in order)
    return g.node("Mul", g.node("Mul", first, second), third)


ACTIVATIONS = {
    "relu": lambda g, x: g.node("Relu", x),
    "clip": lambda g, x: g.node("Clip", x, g.constant(-0.5), g.constant(0.25)),
    "clip above": lambda g, x: g.node("Clip", x, "", g.constant(0.25)),
    "leaky": lambda g, x: g.node("LeakyRelu", x, alpha=0.2),
    "leaky, steep": lambda g, x: g.node("LeakyRelu", x, alpha=3.0),
    "hardswish": lambda g, x: g.node("HardSwish", x),
    "hardswish, spelt": lambda g, x: g.node("Mul", g.node("HardSigmoid", x, alpha=1 / 6), x),
    "sigmoid": lambda g, x: g.node("Sigmoid", x),
    "silu": lambda g, x: g.node("Mul", x, g.node("Sigmoid", x)),
    "silu, contrib": lambda g, x: g.node("QuickGelu", x, alpha=1.0, domain=CONTRIB),
    "gelu, contrib": lambda g, x: g.node("Gelu", x, domain=CONTRIB),
    "tanh": lambda g, x: g.node("Tanh", x),
    "elu": lambda g, x: g.node("Elu", x),
    "gelu": lambda g, x: g.node("Gelu", x),
    "gelu, halved last": lambda g, x: gelu(g, x, "xgh"),
    "gelu, halved first": lambda g, x: gelu(g, x, "hxg"),
    "gelu, gate halved": lambda g, x: gelu(g, x, "ghx"),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_is_one_node(name, capfd):
    activate = ACTIVATIONS[name]
    g = Graph()
    x = g.input(SHAPE)
    y = activate(g, g.node("Add", x, g.same_conv(g.pad(x, [0, 0], [0, 0]), 8, 8)))
    check(g, activate(g, pool(g, "AveragePool", y)), log=INFO)
    assert node_count(capfd.readouterr().err) == 6


def test_clip_with_attributes(check_layers):
    g = Graph(opset=10)
    check_layers(1, g, g.node("Clip", g.conv(g.input(SHAPE), 8, 5), min=-0.5, max=0.5))


@pytest.mark.parametrize(
    ("tail", "left"),
    [
        (lambda g, x: g.node("Elu", x, alpha=0.5), ["Elu"]),
        (lambda g, x: g.node("Gelu", x, approximate="tanh"), ["Gelu"]),
        (lambda g, x: g.node("QuickGelu", x, domain=CONTRIB), ["QuickGelu"]),
        (lambda g, x: g.node("Clip", x, g.constant(1), g.constant(0)), ["Clip"]),
        (lambda g, x: g.node("Clip", x, g.input([])), ["Clip"]),
        (lambda g, x: g.node("Concat", x, x, axis=2), ["Concat"]),
    ],
)
def test_lookalikes_are_left(tail, left):
    g = Graph()
    check(g, tail(g, g.same_conv(g.input(SHAPE), 8, 8)), left=left)


@pytest.mark.parametrize(
    "tail",
    [
        lambda g, x: g.node("Mul", x, g.node("HardSigmoid", x)),
        lambda g, x: g.node("Mul", x, g.node("HardSigmoid", x, alpha=1 / 6, beta=0.4)),
        lambda g, x: g.node("Mul", g.input(SHAPE), g.node("Sigmoid", x)),
    ],
)
def test_products_that_spell_no_activation(tail):
    g = Graph()
    check(g, tail(g, g.same_conv(g.input(SHAPE), 8, 8)))


def test_inner_values_survive():
    g = Graph()
    x = g.input(SHAPE)
    conv = g.same_conv(x, 8, 8)
    total = g.node("Add", conv, x)
    gate = g.node("Sigmoid", total)
    y = g.node("Mul", total, gate)
    for inner in conv, total, gate:
        check(g, y, inner)
    check(g, y, g.node("Neg", conv), left=["Neg"])


def test_a_residual_that_is_still_needed_is_not_overwritten(check_layers):
    g = Graph()
    a = g.same_conv(g.input(SHAPE), 8, 8)
    b = g.node("Add", g.same_conv(g.same_conv(a, 8, 8), 8, 8), a)
    c = g.node("Add", g.same_conv(b, 8, 8), a)
    d = g.node("Add", g.same_conv(c, 8, 8), c)
    check_layers(6, g, g.node("Add", d, d))


def test_nested_concatenations_copy_nothing(check_layers):
    g = Graph()
    x = g.input(SHAPE)
    for channels in (8, 11, 14):
        x = g.node("Concat", x, g.node("Relu", g.same_conv(x, channels, 3)), axis=1)
    check_layers(4, g, x, g.conv(x, 17, 4))


def test_a_tensor_that_is_concatenated_again():
    g = Graph()
    a = g.conv(g.input(SHAPE), 8, 3)
    check(g, g.node("Concat", a, a, axis=-3), g.node("Concat", a, axis=1), a)


def test_a_zero_pad_before_a_max_pool_survives_the_optimiser():
    """ONNX Runtime 1.24 to 1.26 fold it into the pool, which then gives -2 -1 -1."""
    g = Graph(opset=17)
    x = g.input([1, 1, 1, 3])
    y = g.node("MaxPool", g.pad(x, [0, 1], [0, 1]), kernel_shape=[1, 3])
    feeds = {x: np.float32([[[[-3, -2, -1]]]])}
    session = check(g, y, feeds=[feeds], level=OPTIMISED)
    assert session.run(None, feeds)[0].ravel().tolist() == [0, -1, 0]
