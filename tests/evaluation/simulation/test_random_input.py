"""A made-up call runs the branch that the figures and the shapes are for."""

import numpy as np
import pytest
from nets import Net, run

from autodoc_gen.config.options import Options
from autodoc_gen.evaluation.simulation.random_input import random_call
from autodoc_gen.pipeline.analysis import Analysis

CONDITIONS = {
    "rate": lambda net: net.Equal(net.input("switch", [], "int64"), np.int64(16000)),
    "flag": lambda net: net.input("switch", [1], "bool"),
    "negated flag": lambda net: net.Not(net.input("switch", [1], "bool")),
}


@pytest.mark.parametrize("condition", CONDITIONS.values(), ids=CONDITIONS)
@pytest.mark.parametrize("counted", ["then_branch", "else_branch"])
def test_the_switch_is_set_for_the_branch_that_is_counted(condition, counted):
    net = Net()
    x = net.input("x", [1, 4])
    branches = {}
    for name in ("then_branch", "else_branch"):
        inner = Net()
        branches[name] = inner.graph(inner.MatMul(x, inner.weight(4, 9 if name == counted else 2)))
    model = net.model(net.If(condition(net), **branches))

    analysis = Analysis(model, Options())
    arrays = random_call(analysis.view, analysis.binding, seed=0).arrays
    switch = np.asarray(arrays["switch"][0], analysis.report.inputs[1].dtype)
    assert run(model, x=arrays["x"][0], switch=switch)[0].shape == (1, 9)
