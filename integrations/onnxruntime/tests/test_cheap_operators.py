"""The operators that stand between layers give the CPU provider's results, or stay with it."""

from itertools import product

import numpy as np
import pytest
from harness import (
    CONTRIB,
    INFO,
    Graph,
    assert_close,
    check,
    cpu_session,
    layer_count,
    left_to_cpu,
    plugin_session,
    refusals,
)
from onnx import TensorProto, helper

SHAPE = [2, 12, 5, 6]
MAPPINGS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
SYMMETRIC = "half_pixel_symmetric"
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
MODES = [{"mode": "linear"}] + [{"nearest_mode": rounding} for rounding in ROUNDINGS]


def layer_output(g, shape=SHAPE):
    """A tensor of this shape from a convolution, since no region is claimed without one."""
    return g.conv(g.input(shape), shape[1], shape[1], [1] * (len(shape) - 2))


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div"])
@pytest.mark.parametrize("constant", [True, False], ids=["constant", "input"])
@pytest.mark.parametrize(
    "shape",
    [
        [],
        [1],
        [6],
        [5, 1],
        [12, 1, 1],
        [1, 12, 1, 1],
        [2, 12, 1, 1],
        [2, 1, 5, 6],
        [12, 5, 6],
        SHAPE,
    ],
    ids=str,
)
def test_arithmetic_broadcasts(shape, constant, operator):
    g = Graph()
    x = g.node("Add", g.node("Sigmoid", layer_output(g)), g.constant(1))
    numbers = g.random.uniform(1, 2, shape).astype(np.float32)
    other = g.constant(numbers) if constant else g.input(shape)
    feeds = g.feeds() | ({} if constant else {other: numbers})
    check(g, g.node(operator, x, other), g.node(operator, other, x), feeds=[feeds])


def test_a_constant_widens_a_tensor_of_one_channel():
    g = Graph()
    check(g, g.node("Sub", layer_output(g, [2, 1, 5, 6]), g.weights(7, 1, 1)))


def test_constants_as_data():
    g = Graph()
    y = g.node("Concat", g.weights(*SHAPE), layer_output(g), axis=1)
    check(g, g.node("Add", y, g.same_conv(g.weights(*SHAPE), 12, 24)))


@pytest.mark.parametrize("shape", [[], [1], [12, 1, 1], [1, 12, 1, 1]], ids=str)
def test_prelu(shape):
    g = Graph()
    check(g, g.node("PRelu", layer_output(g), g.constant(g.random.uniform(-2, 2, shape))))


def test_swish():
    g = Graph(opset=24)
    x = layer_output(g)
    check(g, g.node("Swish", x), g.node("HardSigmoid", x, alpha=0.7, beta=0.1))


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 0.25]),
        ("HardSigmoid", [0.4, 0.3]),
    ],
)
def test_fused_conv(activation, parameters, residual):
    g = Graph()
    inputs = [g.input(SHAPE), g.weights(7, 12, 3, 3), g.weights(7)]
    inputs += [g.input([2, 7, 3, 4])] if residual else []
    attributes = {"activation": activation, "activation_params": parameters}
    check(g, g.node("FusedConv", *inputs, domain=CONTRIB, **attributes))


@pytest.mark.parametrize("shape", [[2, 12, 9], SHAPE, [2, 12, 2, 3, 4]], ids=str)
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("BatchNormalization", {}),
        ("InstanceNormalization", {}),
        ("GroupNormalization", {"num_groups": 3}),
    ],
)
def test_norms(operator, attributes, shape):
    g = Graph()
    x = layer_output(g, shape)
    check(g, *(g.norm(operator, x, 12, epsilon=e, **attributes) for e in (None, 0.5)))


@pytest.mark.parametrize(("dynamic", "simplified"), [(False, False), (False, True), (True, False)])
def test_the_group_norm_that_pytorch_exports(dynamic, simplified, capfd):
    g = Graph(opset=17)
    x = layer_output(g, ["n", 12, "h", "w"] if dynamic else SHAPE)
    y = g.spelt_group_norm(x, 12, 4, None if dynamic else SHAPE, simplified=simplified, epsilon=0.1)
    check(g, y, feeds=[g.feeds(n=2, h=3, w=7)], log=INFO)
    assert layer_count(capfd.readouterr().err) == 2


@pytest.mark.parametrize(("shape", "scale"), [([2, 12, 6, 5], 1), (SHAPE, 2)])
def test_lookalikes_of_a_group_norm_are_left(shape, scale):
    g = Graph(opset=17)
    y = g.spelt_group_norm(layer_output(g), 12, 4, shape, scale)
    check(g, y, left=["Reshape", "InstanceNormalization", "Reshape", "Mul", "Add"])


@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("shape", [[2, 12, 9], SHAPE, [2, 12, 2, 3, 4]], ids=str)
def test_spatial_mean(shape, keepdims):
    g = Graph(opset=17)
    axes = list(range(2, len(shape)))
    check(g, g.node("ReduceMean", layer_output(g, shape), axes=axes, keepdims=keepdims))


@pytest.mark.parametrize(
    ("mapping", "mode"), [*product(MAPPINGS, MODES), (SYMMETRIC, MODES[0])], ids=str
)
def test_resize(mapping, mode):
    g = Graph()
    x = layer_output(g, [2, 3, "h", "w"])
    targets = [(g.constant([1, 1, *s]),) for s in [(2, 2), (0.5, 3), (1.5, 1), (2.6, 0.7)]]
    targets += [("", g.integers(*s)) for s in [(1, 7), (10, 4), (13, 20)]]
    outputs = [
        g.node(
            "Resize",
            x,
            "",
            *target,
            axes=[2, 3] if len(target) == 2 else None,
            coordinate_transformation_mode=mapping,
            **mode,
        )
        for target in targets
    ]
    check(g, *outputs, feeds=[g.feeds(h=h, w=w) for h in (2, 5, 14) for w in (3, 6, 7, 20)])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("sizes", [[9], [3, 4, 5]], ids=str)
def test_resize_in_other_ranks(sizes, mode):
    g = Graph()
    x = layer_output(g, [2, 3, *sizes])
    check(g, g.node("Resize", x, "", "", g.integers(2, 3, *[8] * len(sizes)), mode=mode))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("operator", "opset", "scale"),
    [("Upsample", 7, 2.5), ("Upsample", 9, 2.5), ("Resize", 10, 2.5), ("Resize", 10, 0.7)],
)
def test_older_resizes(operator, opset, scale, mode):
    g = Graph(opset)
    x, scales = layer_output(g), [1.0, 1.0, scale, scale]
    if opset == 7:
        check(g, g.node(operator, x, scales=scales, mode=mode))
    else:
        check(g, g.node(operator, x, g.constant(scales), mode=mode))


@pytest.mark.parametrize("gathers", [False, True])
def test_a_resize_to_the_size_of_another_tensor(gathers):
    """Both of PyTorch's spellings of interpolate(x, size=skip.shape[2:])."""
    g = Graph(opset=17)
    skip = layer_output(g, ["n", 4, "h", "w"])
    x = g.same_conv(skip, 4, 4, strides=[2, 2])
    if gathers:
        picks = [g.node("Gather", g.node("Shape", skip), g.constant(d, np.int64)) for d in (2, 3)]
        sizes = g.node("Concat", *(g.node("Unsqueeze", p, g.integers(0)) for p in picks), axis=0)
        sizes = g.node("Cast", sizes, to=7)
    else:
        sizes = g.node("Shape", skip, start=-2)
    leading = g.node("Slice", g.node("Shape", x), g.integers(0), g.integers(2), g.integers(0))
    y = g.node("Resize", x, "", "", g.node("Concat", leading, sizes, axis=0), mode="linear")
    check(g, g.node("Add", y, skip), feeds=[g.feeds(n=2, h=7, w=4), g.feeds(n=1, h=2, w=9)])


@pytest.mark.parametrize("batch", [1, "n"])
@pytest.mark.parametrize("operator", ["Resize", "Reshape"])
def test_a_declared_batch_is_trusted_only_behind_a_fixed_one(operator, batch):
    """A model whose batch was made dynamic by hand still declares the old one inside."""
    g = Graph(opset=17)
    x = layer_output(g, [batch, 4, 5, 6])
    if operator == "Resize":
        y = g.node("Resize", x, "", "", g.integers(1, 4, 10, 12))
    else:
        y = g.node("Reshape", x, g.integers(1, 2, -1))
        y = g.node("InstanceNormalization", y, g.constant([1, 1]), g.constant([0, 0]))
        y = g.node("Reshape", y, g.node("Shape", x))
    model = g.model(y)
    model.graph.value_info.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 4, 5, 6]))
    session = plugin_session(model)
    assert (operator in left_to_cpu(session)) == (batch == "n")
    feeds = g.feeds(n=2)
    assert_close(session.run(None, feeds), cpu_session(model).run(None, feeds))


def test_splits():
    g = Graph()
    x = layer_output(g)
    check(g, *g.split(x, 3, g.integers(1, 7, 4), axis=1), *g.split(x, 2, num_outputs=2, axis=-3))
    g = Graph()
    check(g, *g.split(layer_output(g, [2, 11, 5]), 3, num_outputs=3, axis=1))
    g = Graph(opset=11)
    x = layer_output(g)
    check(g, *g.split(x, 2, split=[5, 7], axis=1), g.split(x, 3, axis=1)[1])


@pytest.mark.parametrize(("start", "end"), [(0, 5), (3, 2**63 - 1), (-4, -1), (-99, 12)])
def test_slices(start, end):
    g = Graph()
    check(g, g.node("Slice", layer_output(g), g.integers(start), g.integers(end), g.integers(1)))
    g = Graph(opset=9)
    check(g, g.node("Slice", layer_output(g), starts=[start], ends=[end], axes=[1]))


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_depth_to_space(mode):
    g = Graph()
    check(g, g.node("DepthToSpace", layer_output(g, [2, 18, 3, 4]), blocksize=3, mode=mode))


@pytest.mark.parametrize("fill", [0, 1.5])
def test_a_pad_of_channels(fill):
    g = Graph()
    x = g.node("Pad", g.input(SHAPE), g.integers(0, 1, 1, 0, 0, 2, 1, 3), g.constant(fill))
    check(g, g.conv(x, 15, 5))


def test_axes_may_come_in_any_order_and_count_from_the_end():
    g = Graph()
    x = layer_output(g)
    padded = g.node("Pad", x, g.integers(1, 2, 3, 0), "", g.integers(-1, 1))
    resized = g.node("Resize", x, "", g.constant([2, 3]), axes=[3, 2])
    check(g, padded, resized, g.node("ReduceMean", x, g.integers(-1, 2)))


def test_identities():
    g = Graph()
    x = g.node("Identity", g.input(SHAPE))
    y = g.conv(x, 12, 5)
    check(g, x, y, g.node("Identity", y))


def resize(g, x, *scales, **attributes):
    return g.node("Resize", x, "", g.constant(scales), **attributes)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda g, x: resize(g, x, 1, 1, 2, 2, mode="cubic"), "cubic"),
        (lambda g, x: resize(g, x, 1, 1, 0.5, 0.5, mode="linear", antialias=1), "antialiases"),
        (
            lambda g, x: resize(g, x, 1, 1, 2, 2, coordinate_transformation_mode=SYMMETRIC),
            "nearest",
        ),
        (lambda g, x: resize(g, x, 1, 2, 2, 2), "the batch or the channels"),
        (lambda g, x: resize(g, x, 1, 1, 1.1, 1.1, mode="linear"), "keep the size"),
        (lambda g, x: g.node("Resize", x, "", "", g.integers(4, 12, 5, 6)), "the batch or"),
        (lambda g, x: g.node("ReduceMean", x, g.integers(1, 2)), "just the spatial axes"),
        (lambda g, x: g.node("ReduceMean", x, g.integers(0, 2)), "just the spatial axes"),
        (lambda g, x: g.node("ReduceMean", x, g.integers(3, -1)), "just the spatial axes"),
        (lambda g, x: g.node("ReduceMean", x, g.integers(3)), "just the spatial axes"),
        (lambda g, x: g.node("PRelu", x, g.weights(6)), "for each channel"),
        (lambda g, x: g.node("Pad", x, g.integers(*[0, 1, 0, 0] * 2), mode="edge"), "a constant"),
        (lambda g, x: g.node("Pad", x, g.integers(*[0, -1, 0, 0] * 2)), "channels_before"),
        (lambda g, x: g.node("Pad", x, g.integers(*[1, 0, 0, 0] * 2)), "pads the batch"),
        (lambda g, x: g.node("Slice", x, *map(g.integers, [0, 4, 2])), "range of channels"),
        (lambda g, x: g.node("Slice", x, *map(g.integers, [0, 9, 1, 2])), "range of channels"),
        (lambda g, x: g.node("Slice", x, *map(g.integers, [5, 5, 1])), "empty"),
        (lambda g, x: g.node("Add", x, g.weights(3, 1, 1, 1, 1, 1)), "1 to 3 spatial axes"),
    ],
)
def test_left_to_the_cpu_provider(build, reason, capfd):
    g = Graph()
    y = build(g, layer_output(g))
    check(g, y, left=[g.nodes[-1].op_type], log=INFO)
    assert reason in refusals(capfd.readouterr().err)[y]
