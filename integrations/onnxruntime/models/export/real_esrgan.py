"""SRVGGNetCompact of Real-ESRGAN (Wang et al., 2021), as in realesr-animevideov3."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from .sizes import scaled

WIDTH = 64
INNER_LAYERS = 16
UPSCALING = 4


class Compact(nn.Module):
    def __init__(self, width: float) -> None:
        super().__init__()
        channels = scaled(WIDTH, width)
        layers = []
        for inputs in [3] + [channels] * INNER_LAYERS:
            layers += [nn.Conv2d(inputs, channels, 3, padding=1), nn.PReLU(channels)]
        last = nn.Conv2d(channels, 3 * UPSCALING**2, 3, padding=1)
        self.detail = nn.Sequential(*layers, last, nn.PixelShuffle(UPSCALING))

    def forward(self, image: Tensor) -> Tensor:
        return self.detail(image) + interpolate(image, scale_factor=UPSCALING)
