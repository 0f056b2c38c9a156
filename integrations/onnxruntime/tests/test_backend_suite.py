"""The convolution and pooling cases of the onnx package's backend suite."""

import importlib
import pkgutil
from collections import Counter

import numpy as np
import onnx
import pytest
from harness import INFO, left_to_cpu, plugin_session, refusals, regions
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases

OPERATORS = {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"}
OPERATORS |= {"GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"}
VARIABLE_WEIGHTS = "its weights or bias are not constant"
OTHER_REASONS = {"it has the Indices output"}


def load_cases():
    # Importing a module makes its cases. The package's loader would make those of every operator.
    for module in pkgutil.iter_modules(node_cases.__path__):
        if module.name in {operator.lower() for operator in OPERATORS}:
            importlib.import_module(f"{node_cases.__name__}.{module.name}")
    return [c for c in node_cases._NodeTestCases if c.model.graph.node[0].op_type in OPERATORS]


def prepare(case, constant_weights):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    [(inputs, _)] = case.data_sets
    feeds = {value.name: array for value, array in zip(model.graph.input, inputs, strict=True)}
    while constant_weights and len(model.graph.input) > 1:
        name = model.graph.input.pop().name
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop(name), name))
    return model, feeds


@pytest.mark.parametrize(
    ("constant_weights", "least_claimed"), [(False, 57), (True, 74)], ids=["as given", "constant"]
)
def test_backend_suite(constant_weights, least_claimed, capfd, summary):
    claimed, left = 0, Counter()
    cases = load_cases()
    for case in cases:
        model, feeds = prepare(case, constant_weights)
        # The CPU provider fails some cases and has no kernel for others.
        session = plugin_session(model, log=INFO, follow_onnx="1")
        [(_, expected)] = case.data_sets
        for result, wanted in zip(session.run(None, feeds), expected, strict=True):
            assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), case.name
            np.testing.assert_allclose(result, wanted, case.rtol, case.atol, err_msg=case.name)
        reasons = refusals(capfd.readouterr().err).values()
        assert len(reasons) == len(left_to_cpu(session)), case.name
        claimed += len(regions(session))
        left.update(reasons)

    form = "with constant weights" if constant_weights else "as given"
    summary.append(f"ONNX backend suite, {form}: {len(cases)} pass, {claimed} claimed")
    summary.extend(f"    {count} left: {reason}" for reason, count in left.most_common())
    assert claimed >= least_claimed
    assert set(left) <= OTHER_REASONS | (set() if constant_weights else {VARIABLE_WEIGHTS})
