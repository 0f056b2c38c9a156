"""The published shapes of three audio networks, with seeded random weights."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Convolution:
    """A transposed one's pads are crops. Its weights are [out][kernel][in]."""

    source: int
    weights: Floats
    bias: Floats
    stride: int
    dilation: int
    pads: tuple[int, int]
    is_transposed: bool

    @property
    def extent(self) -> int:
        return int((self.weights.shape[1] - 1) * self.dilation + 1)


@dataclass(frozen=True)
class Activation:
    source: int
    name: str


@dataclass(frozen=True)
class Sum:
    source: int
    other: int


@dataclass
class Model:
    """Tensor 0 is the input, and node i gives tensor i + 1. A frame is `step` of the input's."""

    name: str
    frame_seconds: float
    step: int
    channels: list[int]
    is_causal: bool
    nodes: list[Convolution | Activation | Sum] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def _add(self, node: Convolution | Activation | Sum, channels: int) -> int:
        self.nodes.append(node)
        self.channels.append(channels)
        return len(self.nodes)

    def _convolve(self, x: int, outputs: int, kernel: int, steps: tuple[int, int, bool]) -> int:
        stride, dilation, is_transposed = steps
        total = (kernel - 1) * dilation + 1 - stride
        before = total // 2 if not self.is_causal else 0 if is_transposed else total
        terms = self.channels[x] * kernel / (stride if is_transposed else 1)
        shape = (outputs, kernel, self.channels[x])
        weights = self.random.normal(0, terms**-0.5, shape).astype(np.float32)
        bias = self.random.normal(0, 0.1, outputs).astype(np.float32)
        pads = (before, total - before)
        node = Convolution(x, weights, bias, stride, dilation, pads, is_transposed)
        return self._add(node, outputs)

    def conv(self, x: int, outputs: int, kernel: int, dilation: int = 1) -> int:
        return self._convolve(x, outputs, kernel, (1, dilation, False))

    def down(self, x: int, stride: int) -> int:
        return self._convolve(x, 2 * self.channels[x], 2 * stride, (stride, 1, False))

    def up(self, x: int, stride: int) -> int:
        return self._convolve(x, self.channels[x] // 2, 2 * stride, (stride, 1, True))

    def activate(self, x: int, name: str) -> int:
        return self._add(Activation(x, name), self.channels[x])

    def residual_block(self, x: int, activation: str, hidden: int, dilation: int) -> int:
        y = self.conv(self.activate(x, activation), hidden, 3, dilation)
        y = self.conv(self.activate(y, activation), self.channels[x], 1)
        return self._add(Sum(self.conv(x, self.channels[x], 1), y), self.channels[x])


def melgan() -> Model:
    """The generator of Kumar et al. (2019), at 22,050 Hz."""
    m = Model("MelGAN", 256 / 22050, 1, [80], is_causal=False)
    x = m.conv(0, 512, 7)
    for stride in (8, 8, 2, 2):
        x = m.up(m.activate(x, "leaky:0.2"), stride)
        for dilation in (1, 3, 9):
            x = m.residual_block(x, "leaky:0.2", m.channels[x], dilation)
    m.activate(m.conv(m.activate(x, "leaky:0.2"), 1, 7), "tanh")
    return m


def encodec_encoder() -> Model:
    """The 24 kHz model of Défossez et al. (2022), without its LSTM."""
    m = Model("EnCodec encoder", 320 / 24000, 320, [1], is_causal=True)
    x = m.conv(0, 32, 7)
    for stride in (2, 4, 5, 8):
        x = m.residual_block(x, "elu", m.channels[x] // 2, 1)
        x = m.down(m.activate(x, "elu"), stride)
    m.conv(m.activate(x, "elu"), 128, 7)
    return m


def encodec_decoder() -> Model:
    """Likewise."""
    m = Model("EnCodec decoder", 320 / 24000, 1, [128], is_causal=True)
    x = m.conv(0, 512, 7)
    for stride in (8, 5, 4, 2):
        x = m.up(m.activate(x, "elu"), stride)
        x = m.residual_block(x, "elu", m.channels[x] // 2, 1)
    m.conv(m.activate(x, "elu"), 1, 7)
    return m


MODELS = (melgan, encodec_encoder, encodec_decoder)
