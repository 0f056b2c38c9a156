"""ncnn: a layer's forward(), called on input that is already packed."""

import math
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import ncnn
import numpy as np
from timing.machine import cpu_flags

from ..errors import UnsupportedError
from ..native import Array
from ..problem import Problem, planar_forms, trivial_problem, with_codes
from ..program import Candidate, Peer, Program, Setup, seconds_per_call

PARAM_MAGIC = 7767517
FLOAT_WEIGHTS_TAG = 0
INT8_WEIGHTS_TAG = 0x000D4B38
REQUANTISING_SCALE_TERM = 101
RELU, CLIP = 1, 3
ROUND_DOWN = 1  # Pooling's pad_mode
ACTIVATION_ARRAY, SHAPE_HINT_ARRAY = -23310, -23330

WINOGRAD_OPTIONS = {
    "Winograd F(2,3)": "use_winograd23_convolution",
    "Winograd F(4,3)": "use_winograd43_convolution",
    "Winograd F(6,3)": "use_winograd63_convolution",
}
Parameters = dict[int, int | str]


def by_axis(problem: Problem, field: str, width_key: int, height_key: int) -> Parameters:
    return dict(zip((width_key, height_key), reversed(problem.each(field)), strict=False))


def convolution_parameters(problem: Problem) -> Parameters:
    parameters: Parameters = {0: problem.out_channels, 5: 1, 6: problem.weights.size}
    parameters |= by_axis(problem, "kernel", 1, 11) | by_axis(problem, "dilation", 2, 12)
    parameters |= by_axis(problem, "stride", 3, 13)
    parameters |= by_axis(problem, "before", 4, 14) | by_axis(problem, "after", 15, 16)
    if problem.groups > 1:
        parameters[7] = problem.groups
    if problem.kind == "deconv":
        parameters |= by_axis(problem, "extra", 18, 19)
    if problem.is_quantised:
        parameters[8] = REQUANTISING_SCALE_TERM
    if problem.clamp == (0, math.inf):
        parameters[9] = RELU
    elif problem.is_clamped:
        low, high = np.clip(problem.clamp, -1e30, 1e30)
        parameters |= {9: CLIP, ACTIVATION_ARRAY: f"2,{low:.7e},{high:.7e}"}
    return parameters


def pooling_parameters(problem: Problem) -> Parameters:
    parameters: Parameters = {0: int(problem.kind == "avgpool"), 4: int(problem.is_global_pool)}
    parameters |= {5: ROUND_DOWN, 6: int(problem.counts_padding)}
    parameters |= by_axis(problem, "kernel", 1, 11) | by_axis(problem, "stride", 2, 12)
    return parameters | by_axis(problem, "before", 3, 13) | by_axis(problem, "after", 14, 15)


def layer_type(problem: Problem) -> str:
    if not problem.has_weights:
        return "Pooling"
    name = "Convolution" if problem.kind == "conv" else "Deconvolution"
    return name + "DepthWise" * (problem.groups > 1) + "1D" * (len(problem.axes) == 1)


def param_text(problem: Problem, copies: int) -> str:
    """The copies are chained only to make a valid net: each is called by itself."""
    parameters = (convolution_parameters if problem.has_weights else pooling_parameters)(problem)
    if len(problem.axes) == 2:
        # Without its output's shape, a layer of many channels never packs weights for F(6,3).
        height, width = problem.each("output")
        parameters[SHAPE_HINT_ARRAY] = f"4,3,{width},{height},{problem.out_channels}"
    words = " ".join(f"{key}={value}" for key, value in parameters.items())
    layers = [
        f"{layer_type(problem)} copy{i} 1 1 blob{i} blob{i + 1} {words}" for i in range(copies)
    ]
    return "\n".join(
        [f"{PARAM_MAGIC}", f"{copies + 1} {copies + 1}", "Input in 0 1 blob0", *layers]
    )


def model_bytes(problem: Problem) -> bytes:
    if not problem.has_weights:
        return b""
    weights = np.moveaxis(problem.weights, -1, 1).tobytes()
    if not problem.is_quantised:
        return struct.pack("I", FLOAT_WEIGHTS_TAG) + weights + problem.bias.tobytes()
    # With input and output scales of 1, a sum is divided by its weight scale and the bias added.
    scales = np.concatenate([problem.bias_in_codes, 1 / problem.multipliers, np.ones(2)])
    padding = bytes(-len(weights) % 4)
    return struct.pack("I", INT8_WEIGHTS_TAG) + weights + padding + scales.astype("f").tobytes()


def natural_packing(problem: Problem) -> int:
    """What a net would hand this layer."""
    flags = cpu_flags()
    widest = 16 if "avx512f" in flags else 8 if "avx" in flags else 4
    packings = [8] if problem.is_quantised else [p for p in (16, 8, 4) if p <= widest]
    return next((packing for packing in packings if problem.in_channels % packing == 0), 1)


def configure(options: Any, algorithm: str, threads: int) -> None:
    options.num_threads = threads
    options.use_vulkan_compute = False
    for name in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        if hasattr(options, f"use_{name}"):
            setattr(options, f"use_{name}", False)
    options.use_sgemm_convolution = algorithm != "direct"
    options.use_winograd_convolution = algorithm in WINOGRAD_OPTIONS
    for name, option in WINOGRAD_OPTIONS.items():
        setattr(options, option, name == algorithm)


class NcnnProgram(Program):
    def __init__(self, problem: Problem, algorithm: str, setup: Setup) -> None:
        self.problem = problem
        self.net = ncnn.Net()
        self.options = ncnn.Option()
        for options in (self.net.opt, self.options):
            configure(options, algorithm, setup.threads)
        # As in ncnn's own benchmark: without pools, every call would map fresh pages.
        self.allocators = [ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()]
        self.options.blob_allocator, self.options.workspace_allocator = self.allocators

        self.net.load_param_mem(param_text(problem, setup.copies))
        self.net.load_model_mem(model_bytes(problem) * setup.copies)
        layers = self.net.layers()[1:]
        packing = natural_packing(problem) if layers[0].support_packing else 1
        inputs = [self._packed(image, packing) for image in problem.input]
        self.outputs = [ncnn.Mat() for _ in inputs]
        # By keyword, or the binding tries to read each Mat as a list of Mats, and crashes.
        self.steps = [
            partial(layer.forward, bottom_blob=image, top_blob=output, opt=self.options)
            for layer in layers
            for image, output in zip(inputs, self.outputs, strict=True)
        ]
        if self.steps[0]() != 0:
            self.close()
            raise UnsupportedError("forward() failed")

    def _packed(self, image: Array, packing: int) -> Any:
        planes = np.ascontiguousarray(np.moveaxis(image, -1, 0))
        return ncnn.convert_packing(ncnn.Mat(planes).clone(), packing, self.net.opt)

    def _call(self) -> None:
        for step in self.steps:
            step()

    def seconds(self, calls: int) -> float:
        return seconds_per_call(self._call, calls)

    def output(self) -> Array:
        images = []
        for packed in self.outputs:
            plain = ncnn.convert_packing(packed, 1, self.net.opt)
            planes = np.array(plain).view(self.problem.input.dtype)
            images.append(planes.reshape(self.problem.out_channels, -1).T)
        return np.stack(images).reshape(self.problem.output_shape)

    def close(self) -> None:
        # Tensors must go back to their pools before the pools go.
        self.steps.clear()
        self.outputs.clear()
        self.net.clear()


def check_support(problem: Problem) -> None:
    if len(problem.axes) == 3:
        raise UnsupportedError("no vectorised 3-D kernels")
    if not problem.has_weights and max(problem.each("dilation")) > 1:
        raise UnsupportedError("no dilated pooling")
    if not problem.is_quantised:
        return
    if problem.kind != "conv":
        raise UnsupportedError("no 8-bit kernel")
    if problem.in_quant.zero_point != 0:
        raise UnsupportedError("no zero points")
    if problem.groups not in (1, problem.out_channels):
        raise UnsupportedError("only one weight scale for each group")


def algorithms(problem: Problem) -> list[str]:
    is_pointwise = max(problem.each("kernel")) == 1 and not problem.is_quantised
    if not problem.has_weights or problem.groups == problem.in_channels:
        return ["direct"]
    if is_pointwise:
        return ["GEMM"]
    window = [problem.each(field) for field in ("kernel", "stride", "dilation")]
    suits_winograd = problem.kind == "conv" and window == [[3, 3], [1, 1], [1, 1]]
    tiles = list(WINOGRAD_OPTIONS)[: 2 if problem.is_quantised else 3] if suits_winograd else []
    return [*tiles, "GEMM", "direct"]


class Ncnn(Peer):
    def version(self) -> str:
        return str(ncnn.__version__)

    def candidates(self, problem: Problem) -> Iterator[Candidate]:
        problem = with_codes(problem, "int8")
        check_support(problem)
        for form in planar_forms(problem):
            for algorithm in algorithms(form):
                yield Candidate(algorithm, form, partial(NcnnProgram, form, algorithm))
        is_dense_float = problem.kind == "conv" and problem.groups == 1 and not problem.is_quantised
        if len(problem.axes) == 1 and is_dense_float:
            yield Candidate("Convolution1D", problem, partial(NcnnProgram, problem, "direct"))

    def overhead(self, problem: Problem, copies: int) -> Program:
        return NcnnProgram(trivial_problem(problem.batch), "direct", Setup(1, copies))


def create_peer() -> Peer:
    return Ncnn()
