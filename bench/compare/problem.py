"""A layer as the peers get it, and the equivalent forms in which one of them may do better."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .errors import UnsupportedError
from .native import Array, NativeLayer

NUMPY_PAD_MODES = {
    "reflect": "reflect",
    "symmetric": "symmetric",
    "replicate": "edge",
    "circular": "wrap",
}


@dataclass(frozen=True)
class Axis:
    input: int
    output: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    border: str = "zero"

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def reach_after(self) -> int:
        """How far the last window goes past the input; negative if it stops short."""
        return (self.output - 1) * self.stride + self.extent - self.before - self.input

    @property
    def is_padded(self) -> bool:
        return self.before > 0 or self.after > 0

    @property
    def extra(self) -> int:
        """A transposed convolution's output padding."""
        uncropped = (self.input - 1) * self.stride + self.extent
        return self.output - (uncropped - self.before - self.after)


@dataclass(frozen=True)
class Quantisation:
    scale: float
    zero_point: int


def unchanged(output: Array) -> Array:
    return output


@dataclass(frozen=True)
class Problem:
    """Padded with zeros or ignored taps alone; 8-bit ones have no activation but saturation."""

    kind: str
    axes: tuple[Axis, ...]
    groups: int
    input: Array  # channels last
    weights: Array  # OHWI; this and the next two are empty where they do not apply
    bias: Array
    scales: Array
    in_quant: Quantisation
    out_quant: Quantisation
    clamp: tuple[float, float]
    weight_zero_point: int = 0  # 8-bit weights are int8
    form: str = ""
    restore: Callable[[Array], Array] = unchanged  # turns its output into the original layer's

    @property
    def has_weights(self) -> bool:
        return self.kind in ("conv", "deconv")

    @property
    def is_quantised(self) -> bool:
        return bool(self.input.dtype != np.float32)

    @property
    def is_rescaling_pool(self) -> bool:
        return not self.has_weights and self.in_quant != self.out_quant

    @property
    def is_clamped(self) -> bool:
        return self.clamp != (-math.inf, math.inf)

    @property
    def is_global_pool(self) -> bool:
        return not self.has_weights and all(
            axis.kernel == axis.input and axis.dilation == 1 and not axis.is_padded
            for axis in self.axes
        )

    @property
    def counts_padding(self) -> bool:
        return any(axis.is_padded and axis.border == "zero" for axis in self.axes)

    @property
    def batch(self) -> int:
        return int(self.input.shape[0])

    @property
    def in_channels(self) -> int:
        return int(self.input.shape[-1])

    @property
    def out_channels(self) -> int:
        return len(self.weights) if self.has_weights else self.in_channels

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (self.batch, *self.each("output"), self.out_channels)

    @property
    def multipliers(self) -> Array:
        """From each channel's integer sum to its output code."""
        return np.asarray(self.in_quant.scale * self.scales / self.out_quant.scale, np.float32)

    @property
    def bias_in_codes(self) -> Array:
        """With the output's zero point folded in, for libraries that add it after scaling."""
        return np.asarray(self.bias * self.multipliers + self.out_quant.zero_point, np.float32)

    def each(self, field: str) -> list[int]:
        return [getattr(axis, field) for axis in self.axes]

    def reformed(self, form: str, restore: Callable[[Array], Array], **changes: Any) -> "Problem":
        return replace(
            self,
            form=", ".join(filter(None, [self.form, form])),
            restore=lambda output: self.restore(restore(output)),
            **changes,
        )


def axes_needing_a_pad_pass(description: dict[str, Any]) -> list[int]:
    """Every peer takes zeros around a convolution or an average, and ignores a pool's padding."""
    if description["kind"] == "deconv":
        return []
    axes = [Axis(**axis) for axis in description["axes"]]
    borders = {axis.border for axis in axes if axis.is_padded}
    takes_zeros = description["kind"] == "conv" or (
        description["kind"] == "avgpool" and "ignore" not in borders
    )
    fused = "zero" if takes_zeros else "ignore"
    return [i for i, axis in enumerate(axes) if axis.is_padded and axis.border != fused]


def load_problem(layer: NativeLayer) -> Problem:
    """Applies any padding that no peer fuses. The driver times that pass and adds it."""
    description = layer.description
    if description["kind"] == "lppool" or description["divisor"]:
        raise UnsupportedError("Lp pools and fixed divisors are not compared")
    if description["type"] != "float32" and description["out_type"] in ("int32", "float32"):
        raise UnsupportedError("8-bit layers that give int32 or float32 are not compared")
    if description["residual_bytes"]:
        raise UnsupportedError("layers with a residual are not compared")
    problem = _giving_its_input_type(_with_data(layer), description["out_type"])
    if problem.kind == "maxpool" and problem.is_rescaling_pool:
        raise UnsupportedError("max pools that rescale are not compared")
    if problem.kind == "deconv":
        return problem
    for index in axes_needing_a_pad_pass(description):
        problem = _prepadded(problem, index, description["border_value"])
    return _without_crops_or_ragged_windows(problem)


def _with_data(layer: NativeLayer) -> Problem:
    description = layer.description
    axes = tuple(_with_fixed_window(Axis(**axis)) for axis in description["axes"])
    is_float = description["type"] == "float32"
    weights = bias = scales = np.empty(0, np.float32)
    weight_zero_point = int(description["weight_zero_point"])
    if description["weight_bytes"]:
        outputs = description["out_channels"]
        inputs = description["in_channels"] // description["groups"]
        shape = (outputs, *(axis.kernel for axis in axes), inputs)
        weights = layer.array(
            "weights", shape, np.float32 if is_float else description["weight_type"]
        )
        bias = layer.array("bias", (outputs,), np.float32 if is_float else np.int32)
        if not is_float:
            scales = layer.array("scales", (outputs,), np.float32)
        if weights.dtype == np.uint8:
            weights, weight_zero_point = _shifted_codes(weights, "int8"), weight_zero_point - 128
    return Problem(
        kind=description["kind"],
        axes=axes,
        groups=description["groups"],
        input=layer.array("input", layer.shape("input"), description["type"]),
        weights=weights,
        bias=bias,
        scales=scales,
        in_quant=Quantisation(**description["in_quant"]),
        out_quant=Quantisation(**description["out_quant"]),
        clamp=_clamp_bounds(description),
        weight_zero_point=weight_zero_point,
    )


def _shifted_codes(codes: Array, code_type: DTypeLike) -> Array:
    """The same real values in the other 8-bit type, whose zero point is 128 away."""
    return (codes.view(np.uint8) ^ np.uint8(128)).view(code_type)


def _giving_its_input_type(problem: Problem, out_type: str) -> Problem:
    """Few peers change the type, which takes no more work than keeping it."""
    if problem.input.dtype == out_type:
        return problem
    shift = 128 if out_type == "int8" else -128
    return problem.reformed(
        f"{problem.input.dtype} out",
        lambda output: _shifted_codes(output, out_type),
        out_quant=replace(problem.out_quant, zero_point=problem.out_quant.zero_point + shift),
    )


def _with_fixed_window(axis: Axis) -> Axis:
    if axis.kernel:
        return axis
    if axis.input % axis.output:
        raise UnsupportedError("adaptive pools with uneven windows are not compared")
    window = axis.input // axis.output
    return replace(axis, kernel=window, stride=window, dilation=1)


def _clamp_bounds(description: dict[str, Any]) -> tuple[float, float]:
    bounds = {
        "none": (-math.inf, math.inf),
        "relu": (0.0, math.inf),
        "relu6": (0.0, 6.0),
        "clamp": (float(description["clamp_min"]), float(description["clamp_max"])),
    }
    activation = description["activation"]
    if activation not in bounds or (activation != "none" and not description["weight_bytes"]):
        raise UnsupportedError("of activations, only clamps on convolutions are compared")
    if description["type"] == "float32":
        return bounds[activation]
    quant = Quantisation(**description["out_quant"])
    low, high = (bound / quant.scale + quant.zero_point for bound in bounds[activation])
    codes = np.iinfo(description["out_type"])
    if low > codes.min + 0.5 or high < codes.max - 0.5:
        raise UnsupportedError("8-bit clamps narrower than the output's range are not compared")
    return bounds["none"]


def _prepadded(problem: Problem, index: int, border_value: float) -> Problem:
    axis = problem.axes[index]
    before, after = max(axis.before, 0), max(axis.after, 0)
    widths = [(0, 0)] * problem.input.ndim
    widths[1 + index] = (before, after)
    options: dict[str, Any] = {"mode": NUMPY_PAD_MODES.get(axis.border, "constant")}
    if options["mode"] == "constant":
        offset = border_value if axis.border == "constant" else 0
        options["constant_values"] = problem.in_quant.zero_point + offset
    axes = list(problem.axes)
    axes[index] = replace(
        axis,
        input=axis.input + before + after,
        before=axis.before - before,
        after=axis.after - after,
        border="zero" if problem.has_weights else "ignore",
    )
    return replace(problem, axes=tuple(axes), input=np.pad(problem.input, widths, **options))


def _without_crops_or_ragged_windows(problem: Problem) -> Problem:
    """Leaves pads that are not negative and that give the output size when rounding down."""
    axes, kept = [], [slice(None)]
    for axis in problem.axes:
        if axis.reach_after > axis.after and problem.counts_padding:
            raise UnsupportedError("averages that count padding and round up are not compared")
        begin, end = max(-axis.before, 0), axis.input + min(axis.after, 0)
        if end <= begin:
            raise UnsupportedError("layers that crop their whole input away are not compared")
        cropped = replace(axis, input=end - begin, before=max(axis.before, 0))
        after = max(cropped.reach_after, 0)
        if after <= axis.after < cropped.reach_after + axis.stride:
            after = axis.after  # unread, but some kernels are faster with equal pads
        axes.append(replace(cropped, after=after))
        kept.append(slice(begin, end))
    return replace(problem, axes=tuple(axes), input=problem.input[tuple(kept)])


def planar_forms(problem: Problem) -> Iterator[Problem]:
    """The peers' best kernels are 2-D, and may prefer a 1-D layer as a row or as a column."""
    if len(problem.axes) != 1:
        yield problem
        return
    for position, form in enumerate(["as a row", "as a column"]):
        axes = list(problem.axes)
        axes.insert(position, Axis(input=1, output=1))
        yield problem.reformed(
            form,
            lambda output: output.reshape(problem.output_shape),
            axes=tuple(axes),
            input=np.expand_dims(problem.input, 1 + position),
            weights=np.expand_dims(problem.weights, 1 + position if problem.has_weights else 0),
        )


def mirrored(problem: Problem) -> Problem:
    """The same work on a flipped image, which swaps the pads before and after."""
    spatial = tuple(range(1, 1 + len(problem.axes)))
    return problem.reformed(
        "mirrored",
        lambda output: np.flip(output, spatial),
        axes=tuple(replace(a, before=a.reach_after, after=a.before) for a in problem.axes),
        input=np.flip(problem.input, spatial),
        weights=np.flip(problem.weights, spatial) if problem.has_weights else problem.weights,
    )


def with_codes(problem: Problem, code_type: str) -> Problem:
    """The same real values in "int8" or "uint8". A float problem stays as it is."""
    if not problem.is_quantised or problem.input.dtype == code_type:
        return problem
    shift = 128 if code_type == "uint8" else -128

    def shifted(quant: Quantisation) -> Quantisation:
        return replace(quant, zero_point=quant.zero_point + shift)

    return problem.reformed(
        code_type,
        lambda output: _shifted_codes(output, problem.input.dtype),
        input=_shifted_codes(problem.input, code_type),
        in_quant=shifted(problem.in_quant),
        out_quant=shifted(problem.out_quant),
    )


def code_forms(problem: Problem) -> list[Problem]:
    if not problem.is_quantised:
        return [problem]
    return [with_codes(problem, code_type) for code_type in ("int8", "uint8")]


def trivial_problem(batch: int) -> Problem:
    """Next to no work: what a peer takes for it is the cost of calling that peer."""
    nothing, unquantised = np.empty(0, np.float32), Quantisation(0, 0)
    return Problem(
        kind="maxpool",
        axes=(Axis(input=2, output=1, kernel=2, stride=2, border="ignore"),) * 2,
        groups=1,
        input=np.ones((batch, 2, 2, 8), np.float32),
        weights=nothing,
        bias=nothing,
        scales=nothing,
        in_quant=unquantised,
        out_quant=unquantised,
        clamp=(-math.inf, math.inf),
    )
