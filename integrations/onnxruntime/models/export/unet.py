"""U-Net (Ronneberger, Fischer and Brox, 2015) for two classes.

This is the common modern form: padded convolutions, batch norms, and bilinear resizes in place of
transposed convolutions, with the channels halved before each resize.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from .sizes import scaled

WIDTHS = (64, 128, 256, 512)
STRIDE = 1 << len(WIDTHS)
CLASSES = 2


def double_conv(*widths: int) -> nn.Module:
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, width: float) -> None:
        super().__init__()
        widths = [scaled(channels, width) for channels in WIDTHS]
        self.encoder = nn.ModuleList(double_conv(a, b, b) for a, b in zip([3, *widths], widths))
        self.bottom = double_conv(*[widths[-1]] * 3)
        self.decoder = nn.ModuleList(
            double_conv(2 * own, own, above) for own, above in zip(widths, [widths[0], *widths])
        )
        self.classifier = nn.Conv2d(widths[0], CLASSES, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for block in self.encoder:
            skips.append(block(features))
            features = max_pool2d(skips[-1], 2)
        features = self.bottom(features)
        for block in reversed(self.decoder):
            features = interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
            features = block(torch.cat([skips.pop(), features], 1))
        return self.classifier(features)
