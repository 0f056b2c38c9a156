"""Random graphs of claimed and unclaimed operators."""

import pytest
from harness import (
    INFO,
    OPTIMISED,
    UNOPTIMISED,
    Graph,
    assert_close,
    cpu_session,
    left_to_cpu,
    plugin_session,
    regions,
)

GRAPHS = 100


class RandomGraph(Graph):
    """Every tensor has the input's size, so that any two can meet."""

    def __init__(self, seed):
        super().__init__(seed=seed)
        self.sizes = dict(zip("nhw", self.pick([(1, 1, 1), (2, 5, 6), (1, 9, 4)]), strict=True))
        batch, height, width = self.pick([self.sizes.keys(), self.sizes.values()])
        self.channels = {self.input([batch, c, height, width]): c for c in (self.pick([1, 4]), 20)}
        makers = [self.add_conv] * 4 + [self.add_arithmetic] * 3 + [self.add_unclaimed] * 2
        makers += [self.add_pool, self.add_activation, self.add_concat, self.add_norm]
        makers += [self.add_gate, self.add_resize, self.add_channels, self.add_transposes]
        for _ in range(self.random.integers(4, 25)):
            x = self.pick(list(self.channels)[-self.pick([1, 3, 30]) :])
            name, channels = self.pick(makers)(x, self.channels[x])
            self.channels[name] = channels
        read = {name for node in self.nodes for name in node.input}
        made = [name for node in self.nodes for name in node.output]
        self.outputs = [name for name in made if name not in read or self.random.random() < 0.1]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def padded(self, x):
        mode, value = self.pick([("constant", None), ("constant", 0.5), ("edge", None)])
        return self.pad(x, [1, 2], [1, 0], mode, value)

    def add_conv(self, x, channels):
        outputs = self.pick([1, 4, 20])
        if self.random.random() < 0.4:
            return self.conv(self.padded(x), channels, outputs), outputs
        return self.pick([self.conv, self.deconv])(x, channels, outputs, pads=[1] * 4), outputs

    def add_pool(self, x, channels):
        operator = self.pick(["MaxPool", "AveragePool"])
        return self.node(operator, self.padded(x), kernel_shape=[3, 3]), channels

    def add_arithmetic(self, x, channels):
        if self.random.random() < 0.4:
            shape = self.pick([(), (channels, 1, 1), (1, channels, 1, 1), (self.sizes["w"],)])
            other = self.constant(self.random.uniform(0.5, 2, shape))
            if self.random.random() < 0.3:
                return self.node("Div", x, other), channels
        else:
            other = self.pick([name for name, c in self.channels.items() if c in (1, channels)])
        operands = self.pick([(x, other), (other, x)])
        return self.node(self.pick(["Add", "Add", "Sub", "Mul"]), *operands), channels

    def add_activation(self, x, channels):
        if self.random.random() < 0.3:
            return self.node("Mul", x, self.node("Sigmoid", x)), channels
        if self.random.random() < 0.2:
            return self.node("PRelu", x, self.weights(channels, 1, 1)), channels
        operator = self.pick(["Relu", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish", "Identity"])
        return self.node(operator, x), channels

    def add_norm(self, x, channels):
        # A large epsilon keeps a flat map from magnifying its rounding errors.
        groups = self.pick([count for count in (1, 2, 4) if channels % count == 0])
        operator = self.pick(["Batch", "Instance", "Group", "spelt"])
        if operator == "spelt":
            return self.spelt_group_norm(x, channels, groups, epsilon=0.5), channels
        attributes = {"num_groups": groups} if operator == "Group" else {}
        y = self.norm(f"{operator}Normalization", x, channels, epsilon=0.5, **attributes)
        return y, channels

    def add_gate(self, x, channels):
        mean = self.pick([("GlobalAveragePool", x), ("ReduceMean", x, self.integers(2, 3))])
        gate = self.node("Sigmoid", self.conv(self.node(*mean), channels, channels, (1, 1)))
        return self.node("Mul", x, gate), channels

    def add_resize(self, x, channels):
        """Doubles the size in one of two ways, and halves it again."""
        if channels % 4 == 0 and self.random.random() < 0.5:
            channels //= 4
            y = self.node("DepthToSpace", x, blocksize=2, mode=self.pick(["DCR", "CRD"]))
        else:
            mode = self.pick(["nearest", "linear"])
            y = self.node("Resize", x, "", self.constant([1, 1, 2, 2]), mode=mode)
        return self.same_conv(y, channels, 4, strides=[2, 2]), 4

    def add_channels(self, x, channels):
        if channels == 1 or self.random.random() < 0.3:
            return self.node("Pad", x, self.integers(0, 1, 0, 0, 0, 2, 0, 0)), channels + 3
        cut = int(self.random.integers(1, channels))
        if self.random.random() < 0.5:
            bounds = self.integers(cut), self.integers(channels), self.integers(1)
            return self.node("Slice", x, *bounds), channels - cut
        first, second = self.split(x, 2, self.integers(cut, channels - cut), axis=1)
        self.channels[first] = cut
        return second, channels - cut

    def add_transposes(self, x, channels):
        y = self.node(self.pick(["Relu", "Neg"]), self.node("Transpose", x, perm=[0, 2, 3, 1]))
        return self.node("Transpose", y, perm=[0, 3, 1, 2]), channels

    def add_concat(self, x, _):
        parts = [x] + [self.pick(list(self.channels)) for _ in range(self.pick([1, 2]))]
        return self.node("Concat", *parts, axis=1), sum(self.channels[part] for part in parts)

    def add_unclaimed(self, x, channels):
        return self.node(self.pick(["Neg", "Abs"]), x), channels


@pytest.mark.parametrize("level", [UNOPTIMISED, OPTIMISED])
@pytest.mark.parametrize("claim_all", ["0", "1"])
def test_random_graphs(claim_all, level, capfd):
    claimed = 0
    for seed in range(GRAPHS):
        g = RandomGraph(seed)
        model, feeds = g.model(*g.outputs), g.feeds(**g.sizes)
        session = plugin_session(model, level, log=INFO, claim_all=claim_all)
        # If ONNX Runtime had rejected a region, there would be nodes left for no reason.
        log = capfd.readouterr().err
        assert len(left_to_cpu(session)) <= log.count("leaves "), seed
        if claim_all == "1":
            assert not {"Conv", "ConvTranspose", "MaxPool"} & set(left_to_cpu(session)), seed
        claimed += len(regions(session))
        assert_close(session.run(None, feeds), cpu_session(model).run(None, feeds))
    assert claimed > (GRAPHS if claim_all == "1" else 0)
