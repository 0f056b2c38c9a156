"""Which nodes are claimed, and how they are grouped."""

from harness import OPTIMISED, Graph, check


def test_a_residual_network_is_one_region():
    g = Graph()
    x = g.node("Relu", g.conv(g.input([1, 3, 64, 64]), 3, 16, (7, 7), strides=[2, 2], pads=[3] * 4))
    x = g.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for inputs, outputs, stride in [(16, 16, 1), (16, 32, 2), (32, 32, 1)]:
        y = g.node("Relu", g.same_conv(x, inputs, outputs, strides=[stride] * 2))
        y = g.same_conv(y, outputs, outputs)
        if stride > 1:
            x = g.conv(x, inputs, outputs, (1, 1), strides=[stride] * 2)
        x = g.node("Relu", g.node("Add", y, x))
    x = g.node("Flatten", g.node("GlobalAveragePool", x))
    check(g, x, left=["Flatten"], claim_all="0", level=OPTIMISED)
