"""The image transformation network of Johnson, Alahi and Fei-Fei (2016).

This is the form of PyTorch's example and the ONNX model zoo: instance norms, reflection before
every convolution, and nearest-neighbour upsampling in place of transposed convolutions.
"""

from torch import Tensor, nn

WIDTHS = (32, 64, 128)
RESIDUAL_BLOCKS = 5


def reflected_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.ReflectionPad2d(kernel // 2), nn.Conv2d(inputs, outputs, kernel, stride)]


def normalised_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    norm = nn.InstanceNorm2d(outputs, affine=True)
    return [*reflected_conv(inputs, outputs, kernel, stride), norm]


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *normalised_conv(width, width, 3), nn.ReLU(), *normalised_conv(width, width, 3)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.branch(features) + features


def network() -> nn.Module:
    steps = list(zip(WIDTHS, WIDTHS[1:]))
    layers = [*normalised_conv(3, WIDTHS[0], 9), nn.ReLU()]
    for narrow, wide in steps:
        layers += [*normalised_conv(narrow, wide, 3, stride=2), nn.ReLU()]
    layers += [Residual(WIDTHS[-1]) for _ in range(RESIDUAL_BLOCKS)]
    for narrow, wide in reversed(steps):
        layers += [nn.Upsample(scale_factor=2), *normalised_conv(wide, narrow, 3), nn.ReLU()]
    return nn.Sequential(*layers, *reflected_conv(WIDTHS[0], 3, 9))
