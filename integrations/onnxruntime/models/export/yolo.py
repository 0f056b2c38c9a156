"""YOLOv8n (Ultralytics, 2023) for 80 classes, with the decoding of boxes that its export has."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate, max_pool2d

from .sizes import scaled

WIDTHS = (16, 32, 64, 128, 256)
STRIDES = (8, 16, 32)
CLASSES = 80
BINS = 16  # of the distribution of each of a box's four distances


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, eps=1e-3), nn.SiLU())


class C2f(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int, is_residual: bool = False) -> None:
        super().__init__()
        self.half_width = half = outputs // 2
        self.is_residual = is_residual
        self.first, self.last = conv(inputs, outputs, 1), conv((2 + depth) * half, outputs, 1)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )

    def forward(self, features: Tensor) -> Tensor:
        parts = list(self.first(features).split([self.half_width] * 2, 1))
        for bottleneck in self.bottlenecks:
            branch = bottleneck(parts[-1])
            parts.append(parts[-1] + branch if self.is_residual else branch)
        return self.last(torch.cat(parts, 1))


class PyramidPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.last = conv(width, width // 2, 1), conv(2 * width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        parts = [self.first(features)]
        for _ in range(3):
            parts.append(max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


def stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, 3, 2), C2f(outputs, outputs, depth, True))


def branch(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        conv(inputs, width, 3), conv(width, width, 3), nn.Conv2d(width, outputs, 1)
    )


def anchors(levels: list[Tensor]) -> Tensor:
    """The x, y and stride of every cell, as rows."""
    cells = [
        (x + 0.5, y + 0.5, stride)
        for level, stride in zip(levels, STRIDES)
        for y in range(level.shape[2])
        for x in range(level.shape[3])
    ]
    return torch.tensor(list(zip(*cells)))


class Head(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        box_width, class_width = max(widths[0] // 4, 4 * BINS), max(widths[0], CLASSES)
        self.boxes = nn.ModuleList(branch(width, box_width, 4 * BINS) for width in widths)
        self.classes = nn.ModuleList(branch(width, class_width, CLASSES) for width in widths)
        self.register_buffer("bins", torch.arange(BINS).float().view(1, BINS, 1, 1))

    def forward(self, levels: list[Tensor]) -> Tensor:
        predictions = [
            torch.cat([boxes(level), classes(level)], 1).flatten(2)
            for level, boxes, classes in zip(levels, self.boxes, self.classes)
        ]
        boxes, classes = torch.cat(predictions, 2).split([4 * BINS, CLASSES], 1)
        distributions = boxes.view(1, 4, BINS, -1).transpose(1, 2).softmax(1)
        before, after = conv2d(distributions, self.bins).view(1, 4, -1).chunk(2, 1)
        cells = anchors(levels)
        first, last = cells[:2] - before, cells[:2] + after
        boxes = torch.cat([(first + last) / 2, last - first], 1) * cells[2:]
        return torch.cat([boxes, classes.sigmoid()], 1)


class Detector(nn.Module):
    """A number in a name is the level of the pyramid, whose stride is two to that power."""

    def __init__(self, width: float) -> None:
        super().__init__()
        c1, c2, c3, c4, c5 = (scaled(channels, width) for channels in WIDTHS)
        self.stage3 = nn.Sequential(conv(3, c1, 3, 2), stage(c1, c2, 1), stage(c2, c3, 2))
        self.stage4 = stage(c3, c4, 2)
        self.stage5 = nn.Sequential(stage(c4, c5, 1), PyramidPooling(c5))
        self.top_down4, self.top_down3 = C2f(c5 + c4, c4, 1), C2f(c4 + c3, c3, 1)
        self.reduce3, self.reduce4 = conv(c3, c3, 3, 2), conv(c4, c4, 3, 2)
        self.bottom_up4, self.bottom_up5 = C2f(c3 + c4, c4, 1), C2f(c4 + c5, c5, 1)
        self.head = Head((c3, c4, c5))

    def forward(self, image: Tensor) -> Tensor:
        p3 = self.stage3(image)
        p4 = self.stage4(p3)
        p5 = self.stage5(p4)
        p4 = self.top_down4(torch.cat([interpolate(p5, scale_factor=2), p4], 1))
        p3 = self.top_down3(torch.cat([interpolate(p4, scale_factor=2), p3], 1))
        p4 = self.bottom_up4(torch.cat([self.reduce3(p3), p4], 1))
        p5 = self.bottom_up5(torch.cat([self.reduce4(p4), p5], 1))
        return self.head([p3, p4, p5])
