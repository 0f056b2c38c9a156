"""A random 8-bit layer with its data, in 2-D and channels last."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

TYPES = {"s8": np.int8, "u8": np.uint8}


def codes(random, name, shape=None):
    limits = np.iinfo(TYPES[name])
    return random.integers(limits.min, limits.max, shape, TYPES[name], endpoint=True)


@dataclass(frozen=True)
class Quant:
    type: str
    scale: float
    zero_point: int

    @staticmethod
    def drawn(random, name):
        """Powers of two make ties."""
        scale = 1 / 32 if random.random() < 1 / 3 else float(np.float32(random.uniform(0.02, 0.06)))
        return Quant(name, scale, int(random.integers(-40, 40)) + 128 * (name == "u8"))

    def in_type(self, name):
        """The same real values."""
        return Quant(
            name, self.scale, self.zero_point + 128 * ((name == "u8") - (self.type == "u8"))
        )

    def __str__(self):
        return f"{self.scale:.9g}:{self.zero_point}"


@dataclass
class Case:
    kind: str
    kernel: tuple[int, int]
    stride: int
    pad: int
    source: Quant
    result: Quant | str  # or "s32" or "f32"
    arrays: dict[str, np.ndarray]
    groups: int = 1
    activation: str = "none"
    table_source: Quant | None = None
    other_keys: list[str] = field(default_factory=list)

    @property
    def notation(self):
        words = [self.kind, "in=" + ",".join(map(str, self.arrays["input"].shape))]
        if self.kind == "conv":
            weights = self.arrays["weights"]
            words += [f"out={len(weights)}", f"groups={self.groups}"]
            if "zero_points" in self.arrays:
                words.append("weights=" + ("u8" if weights.dtype == np.uint8 else "s8"))
        words += ["kernel={},{}".format(*self.kernel), f"stride={self.stride}", f"pad={self.pad}"]
        words += [f"act={self.activation}", f"type={self.source.type}", f"in_quant={self.source}"]
        if isinstance(self.result, str):
            words.append(f"out_type={self.result}")
        else:
            words += [f"out_type={self.result.type}", f"out_quant={self.result}"]
        if self.table_source:
            words.append(f"act_quant={self.table_source}")
        return " ".join(words + self.other_keys)

    def text(self, name, origin, output):
        lines = [f"case {name}", f"layer {self.notation}", f"from {origin}"]
        lines.append("shape " + ",".join(map(str, output.shape)))
        for key, array in (self.arrays | {"output": output}).items():
            lines.append(" ".join([key, *(f"{value:.10g}" for value in array.ravel().tolist())]))
        return "\n".join(lines) + "\n"

    def run(self, command):
        with tempfile.TemporaryDirectory() as directory:
            for key, array in self.arrays.items():
                np.save(Path(directory, key), array)
            files = [f"--{key.replace('_', '-')}={directory}/{key}.npy" for key in self.arrays]
            output = Path(directory, "output.npy")
            subprocess.run(
                [command, "run", self.notation, *files, f"--output={output}"], check=True
            )
            return np.load(output)


def pool(random, side, kind, name):
    source, result = Quant.drawn(random, name), Quant.drawn(random, name)
    kernel, stride, pad = (int(random.integers(*ends)) for ends in ((2, 4), (1, 3), (0, 2)))
    arrays = {"input": codes(random, name, (1, side, side + 1, side - 1))}
    return Case(kind, (kernel, kernel), stride, pad, source, result, arrays)


def convolution(random, side, name, weight_type, zero_points):
    """`zero_points` is "none", "one" or "each"."""
    case = pool(random, side, "conv", name)
    channels = case.arrays["input"].shape[-1]
    case.groups = channels if zero_points != "each" and random.random() < 1 / 3 else 1
    weights = codes(random, weight_type, (channels, *case.kernel, channels // case.groups))
    scale = case.result.scale / case.source.scale / (200 * np.sqrt(weights[0].size))
    case.arrays |= {
        "weights": weights,
        "bias": random.integers(-5000, 5000, channels, np.int32),
        "scales": np.float32(scale * random.uniform(0.5, 1.5, channels)),
    }
    if zero_points != "none":
        case.arrays["zero_points"] = codes(
            random, weight_type, channels if zero_points == "each" else 1
        )
    return case
