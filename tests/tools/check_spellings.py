"""Runs what `padfuse explain` prints in each framework, and compares it with `padfuse run`.

usage: check_spellings.py PADFUSE [LAYER_COUNT]

It needs keras, tensorflow, torch, onnx and onnxruntime, which is why CI does not run it.
"""

import collections
import random
import re
import subprocess
import sys
import tempfile
import textwrap
import types
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime
import torch

BORDERS = ["zero", "reflect", "symmetric", "replicate", "circular"]


def random_layer():
    """Returns the layer's text, an input and its weights."""
    kind = random.choice(["conv", "conv", "deconv", "maxpool", "avgpool", "avgpool", "lppool"])
    rank, pool, groups = random.choice([1, 1, 2, 2, 3]), "pool" in kind, random.choice([1, 1, 2])

    def numbers(low, high):
        return [random.randint(low, high) for _ in range(rank)]

    def maybe(key, value, chance=0.3):
        if random.random() < chance:
            keys[key] = value

    shape = [1, *numbers(1, 9), groups * random.randint(1, 2)]
    kernel = numbers(1, 4)
    keys = {"in": shape, "kernel": kernel, "stride": numbers(1, random.choice([1, 3]))}
    uneven = [f"{a}:{b}" for a, b in zip(numbers(-2, 4), numbers(-2, 4))]
    keys["pad"] = random.choice([0, 1, "same", "same_lower", "causal", numbers(0, 2), uneven])
    maybe("dilation", numbers(1, 3), 0.2)
    if kind == "deconv":
        maybe("extra", numbers(0, 3))
    else:
        borders = random.choices(BORDERS + ["ignore"] * 3 * pool, k=rank)
        maybe("border", random.choice([borders, borders[0], "zero", "constant value=-0.5"]), 0.6)
    if not pool:
        keys |= {"out": groups * 2, "groups": groups}
    elif random.random() < 0.1:
        keys = {"in": shape, "size": random.choice([1, numbers(1, 4)])}
    else:
        keys["round"] = random.choice(["floor", "ceil", "ceil_keep"])
    maybe("divisor", 5, 0.2 * (kind == "avgpool"))
    maybe("p", random.randint(1, 3), kind == "lppool")
    words = [f"{key}={','.join(map(str, np.ravel(value)))}" for key, value in keys.items()]
    values = np.random.default_rng(random.getrandbits(32))
    x = values.standard_normal(shape, np.float32)
    w = values.standard_normal([groups * 2, *kernel, shape[-1] // groups], np.float32)
    return " ".join([kind, *words]), x, None if pool else w


def channels_first(array):
    return np.ascontiguousarray(np.moveaxis(array, -1, 1))


def first_weights(w, groups, transposed):
    """[out][in/groups][kernel...], or [in][out/groups][kernel...] if transposed."""
    w = channels_first(w)
    if transposed:
        w = np.concatenate([group.swapaxes(0, 1) for group in np.split(w, groups)])
    return np.ascontiguousarray(w)


def execute(code, **names):
    names["np"] = np
    exec(code, names)
    return np.asarray(names["x"])


def run_keras(code, x, w):
    def with_weights(name):
        def make(*arguments, **options):
            def fill(shape, dtype=None):
                stored = np.moveaxis(w, 0, -2 if "Transpose" in name else -1)
                return keras.ops.convert_to_tensor(stored.reshape(shape), dtype)

            if "Conv" in name:
                options["depthwise_initializer" if "Depth" in name else "kernel_initializer"] = fill
            return getattr(keras.layers, name)(*arguments, **options)

        return make

    layers = {name: with_weights(name) for name in re.findall(r"layers\.(\w+)", code)}
    return execute(code, x=x, ops=keras.ops, layers=types.SimpleNamespace(**layers))


def run_pytorch(code, x, w):
    def with_weights(name):
        def make(*arguments, **options):
            module = getattr(torch.nn, name)(*arguments, bias=False, **options)
            module.weight.copy_(torch.tensor(first_weights(w, module.groups, module.transposed)))
            return module

        return make

    nn = types.SimpleNamespace(**{n: with_weights(n) for n in re.findall(r"nn\.(\w+)", code)})
    with torch.no_grad():
        x = torch.tensor(channels_first(x))
        return np.moveaxis(execute(code, x=x, torch=torch, nn=nn, F=torch.nn.functional), 1, -1)


def run_onnx(code, x, w):
    def node(name):
        def run(*inputs, **attributes):
            if "Conv" in name:
                inputs = (inputs[0], first_weights(w, attributes.get("group", 1), name != "Conv"))
            if name == "Pad":
                inputs += (np.int64(attributes.pop("pads")),)
                inputs += (float(attributes.pop("constant_value", 0)),)
            feeds = {
                f"input{i}": np.asarray(value, np.float32 if isinstance(value, float) else None)
                for i, value in enumerate(inputs)
            }
            helper = onnx.helper
            declared = [
                helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(a.dtype), None)
                for key, a in feeds.items()
            ]
            nodes = [helper.make_node(name, list(feeds), ["y"], **attributes)]
            graph = helper.make_graph(nodes, name, declared, [onnx.ValueInfoProto(name="y")])
            opsets = [helper.make_opsetid("", 22)]
            model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
            return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]

        return run

    nodes = {name: node(name) for name in re.findall(r"x = (\w+)\(", code)}
    return np.moveaxis(execute(code, x=channels_first(x), W=w, **nodes), 1, -1)


def run_padfuse(command, layer, x, w):
    """Returns the output, or None if the layer is refused."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [command, "run", layer, f"--output={folder}/y.npy"]
        for name, array in {"input": x, "weights": w}.items():
            if array is not None:
                np.save(Path(folder, name), array)
                arguments.append(f"--{name}={folder}/{name}.npy")
        result = subprocess.run(arguments, capture_output=True, check=False)
        if result.returncode == 2:
            return None
        result.check_returncode()
        return np.load(Path(folder, "y.npy"))


def check(command, layer, x, w, tally):
    expected = run_padfuse(command, layer, x, w)
    if expected is None:
        return
    text = subprocess.check_output([command, "explain", layer], text=True)
    for name, run in {"Keras": run_keras, "PyTorch": run_pytorch, "ONNX": run_onnx}.items():
        code = textwrap.dedent(re.search(rf"  {name}\n((?:    .*\n)+)", text)[1])
        if "no equivalent" in code or "refuses" in code:
            tally[f"{name}: no spelling"] += 1
            continue
        try:
            # Frameworks differ on an empty window's maximum: -inf or the lowest float.
            actual = np.maximum(run(code, x, w), np.float32(-1e30))
            wanted = np.maximum(expected, np.float32(-1e30))
            np.testing.assert_allclose(actual, wanted, atol=1e-3, strict=True)
            tally[f"{name}: agrees"] += 1
        except Exception as error:  # each framework has its own
            print(f"{layer}\n{code}{name}: {str(error).strip()[:300]}\n")
            tally["wrong"] += 1


def main():
    random.seed(1)
    tally = collections.Counter()
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 2000):
        check(sys.argv[1], *random_layer(), tally)
    print(dict(sorted(tally.items())))
    return 1 if tally["wrong"] or not tally else 0


if __name__ == "__main__":
    sys.exit(main())
