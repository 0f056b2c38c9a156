"""The generator of MelGAN (Kumar et al., 2019), with its weight norms folded as for inference."""

from torch import Tensor, nn

MEL_BANDS = 80
LAST_WIDTH = 32
UPSAMPLING = (8, 8, 2, 2)
DILATIONS = (1, 3, 9)
SLOPE = 0.2


def reflected_conv(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> list[nn.Module]:
    reach = kernel // 2 * dilation
    return [nn.ReflectionPad1d(reach), nn.Conv1d(inputs, outputs, kernel, dilation=dilation)]


class DilatedResidual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.projection = nn.Conv1d(width, width, 1)
        self.branch = nn.Sequential(
            nn.LeakyReLU(SLOPE),
            *reflected_conv(width, width, 3, dilation),
            nn.LeakyReLU(SLOPE),
            nn.Conv1d(width, width, 1),
        )

    def forward(self, signal: Tensor) -> Tensor:
        return self.projection(signal) + self.branch(signal)


def network() -> nn.Module:
    width = LAST_WIDTH << len(UPSAMPLING)
    layers = reflected_conv(MEL_BANDS, width, 7)
    for factor in UPSAMPLING:
        upsample = nn.ConvTranspose1d(width, width // 2, 2 * factor, factor, padding=factor // 2)
        width //= 2
        layers += [nn.LeakyReLU(SLOPE), upsample]
        layers += [DilatedResidual(width, dilation) for dilation in DILATIONS]
    return nn.Sequential(*layers, nn.LeakyReLU(SLOPE), *reflected_conv(width, 1, 7), nn.Tanh())
