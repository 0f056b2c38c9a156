"""Records the frameworks' answers for the options of 8-bit layers, and counts where they differ.

    PYTHONPATH=bench build-compare/venv/bin/python tests/record/record_8bit.py PADFUSE NEW_FILE

The table is for larger layers than those recorded. A small case on which padfuse differs cannot be
a test of equality, so the file names it in a comment. ONNX Runtime needs a CPU with VNNI, or its
products of uint8 and int8 saturate.
"""

import sys
import zlib
from functools import partial
from pathlib import Path

import in_litert
import in_onnxruntime
import numpy as np
from case import Quant, codes, convolution, pool

RECORDED, RECORDED_SIDE = 4, 4
COUNTED, COUNTED_SIDE = 20, 17
ACTIVATIONS = ["leaky:0.1", "hardswish", "silu", "sigmoid", "tanh", "gelu"]


def either_type(random):
    return str(random.choice(["s8", "u8"]))


def with_zero_points(random, side, count):
    name, weight_type = [("u8", "u8"), ("u8", "s8"), ("s8", "s8")][random.integers(3)]
    return convolution(random, side, name, weight_type, count)


def with_other_type(random, side):
    case = with_zero_points(random, side, "one")
    case.result = case.result.in_type("u8" if case.source.type == "s8" else "s8")
    return case


def with_wide_output(random, side, name):
    case = with_zero_points(random, side, "one")
    case.result = name
    if name == "f32":
        sizes = [(n + 2 * case.pad - case.kernel[0]) // case.stride + 1 for n in (side, side + 1)]
        case.arrays["residual"] = np.float32(random.uniform(-1, 1, (1, *sizes, side - 1)))
        case.activation = "relu"
    return case


def with_table(random, side, activation, name=None):
    case = convolution(random, side, name or either_type(random), "s8", "none")
    case.activation, case.table_source = activation, case.result
    case.result = Quant.drawn(random, case.source.type)
    # LiteRT insists on these.
    fixed = {"sigmoid": Quant("s8", 1 / 256, -128), "tanh": Quant("s8", 1 / 128, 0)}
    case.result = fixed.get(activation, case.result).in_type(case.source.type)
    return case


def average(random, side, *, rescales, is_global):
    case = pool(random, side, "avgpool", either_type(random))
    if not rescales:
        case.result, case.other_keys = case.source, ["requant=even"]
    if is_global:
        case.kernel, case.pad = tuple(random.integers(2, 8, 2).tolist()), 0
        case.arrays["input"] = codes(
            random, case.source.type, (1, *case.kernel, (side - 1) ** 3 // 4)
        )
    elif random.random() < 1 / 2:
        case.other_keys.append("border=zero")
    return case


def maximum(random, side):
    case = pool(random, side, "maxpool", either_type(random))
    case.activation = str(random.choice(["none", "relu", "hardswish"]))
    case.result = Quant.drawn(random, either_type(random))
    return case


def for_litert(random, side, activation=None):
    if activation:
        case = with_table(random, side, activation, "s8")
    else:
        case = convolution(random, side, "u8", "u8", "one")
        case.arrays["scales"] = case.arrays["scales"][:1]
    case.pad, case.other_keys = 0, ["requant=double"]
    return case


def families():
    onnx = {
        "one_zero_point": partial(with_zero_points, count="one"),
        "zero_point_for_each": partial(with_zero_points, count="each"),
        "other_type": with_other_type,
        "int32": partial(with_wide_output, name="s32"),
        "float32": partial(with_wide_output, name="f32"),
        **{name.split(":")[0]: partial(with_table, activation=name) for name in ACTIVATIONS},
        "average_even": partial(average, rescales=False, is_global=False),
        "average_rescaled": partial(average, rescales=True, is_global=False),
        "global_even": partial(average, rescales=False, is_global=True),
        "global_rescaled": partial(average, rescales=True, is_global=True),
        "maximum": maximum,
    }
    yield from ((f"onnx.{name}", in_onnxruntime, draw) for name, draw in onnx.items())
    yield "litert.one_zero_point", in_litert, for_litert
    for activation in ACTIVATIONS:
        if (name := activation.split(":")[0]) in in_litert.OPERATORS:
            yield f"litert.{name}", in_litert, partial(for_litert, activation=activation)


def main(command, path):
    texts = ["# The options of 8-bit layers, from tests/record. Format: docs/notation.md\n"]
    for name, framework, draw in families():
        random = np.random.default_rng(zlib.crc32(name.encode()))
        for number in range(1, RECORDED + 1):
            case = draw(random, RECORDED_SIDE)
            answer = framework.run(case)
            if wrong := np.count_nonzero(answer != case.run(command)):
                texts.append(f"# {name}.{number} differs in {wrong} of {answer.size} outputs.\n")
            else:
                texts.append(case.text(f"{name}.{number}", framework.ORIGIN, answer))
        cases = [draw(random, COUNTED_SIDE) for _ in range(COUNTED)]
        errors = np.concatenate(
            [
                np.abs(framework.run(case).astype(float) - case.run(command)).ravel()
                for case in cases
            ]
        )
        print(
            f"{name:28} {np.count_nonzero(errors):6} of {errors.size:6} differ, by {errors.max():g}"
        )
    with Path(path).open("x") as file:
        file.write("\n".join(texts))


if __name__ == "__main__":
    main(*sys.argv[1:])
