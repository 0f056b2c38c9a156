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
    refusals,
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
        makers = [self.add_conv] * 3 + [self.add_sum] * 2
        makers += [self.add_pool, self.add_activation, self.add_concat, self.add_unclaimed]
        for _ in range(self.random.integers(4, 25)):
            x = self.pick(list(self.channels)[-self.pick([1, 3, 30]) :])
            name, channels = self.pick(makers)(x, self.channels[x])
            self.channels[name] = channels
        read = {name for node in self.nodes for name in node.input}
        made = [node.name for node in self.nodes]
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

    def add_sum(self, x, channels):
        other = self.pick([name for name, count in self.channels.items() if count == channels])
        return self.node("Add", x, other), channels

    def add_activation(self, x, channels):
        if self.random.random() < 0.3:
            return self.node("Mul", x, self.node("Sigmoid", x)), channels
        return self.node(self.pick(["Relu", "Tanh", "LeakyRelu"]), x), channels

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
        reasons = refusals(capfd.readouterr().err)
        assert len(left_to_cpu(session)) <= len(reasons), seed
        if claim_all == "1":
            assert not {"Conv", "ConvTranspose", "MaxPool"} & set(left_to_cpu(session)), seed
        claimed += len(regions(session))
        assert_close(session.run(None, feeds), cpu_session(model).run(None, feeds))
    assert claimed > GRAPHS / 2
