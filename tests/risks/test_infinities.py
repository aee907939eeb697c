"""An infinity that is a mask or a bound is meant. Any other is an error."""

import numpy as np
import pytest
from nets import Net

from autodoc_gen import inspect_model

f32 = np.float32
INF = np.inf
MIXED = f32([0.5, -INF, 1, 0])

MEANT = {
    "filler": lambda net, x, valid: net.ReduceMin(net.Where(valid, x, f32([INF]))),
    "expanded filler": lambda net, x, valid: net.Where(valid, x, net.Expand(f32([INF]), net.Shape(x))),
    "upper bounds": lambda net, x, valid: net.Min(x, f32([6, INF, 6, INF])),
    "bucket edges": lambda net, x, valid: net.Less(x, f32([-INF, 0, 1, INF])),
    "sentinel": lambda net, x, valid: net.Concat(x, f32([[INF]]), axis=1),
    "additive mask": lambda net, x, valid: net.Add(x, f32([0, -INF, 0, 0])),
    "mask with a bias": lambda net, x, valid: net.Softmax(net.Add(x, MIXED)),
    "subtracted mask": lambda net, x, valid: net.Softmax(net.Sub(x, f32([0, INF, 0, 0]))),
}
NOT_MEANT = {
    "bias": lambda net, x, valid: net.Relu(net.Add(x, MIXED)),
    "raised score": lambda net, x, valid: net.Softmax(net.Add(x, -MIXED)),
    "factor": lambda net, x, valid: net.Mul(x, f32([INF])),
    "weight": lambda net, x, valid: net.MatMul(x, np.full((4, 2), -INF, f32)),
    "embedding": lambda net, x, valid: net.Gather(np.stack([MIXED, MIXED]), net.ArgMax(x)),
    "NaN": lambda net, x, valid: net.Where(valid, x, f32([np.nan])),
    "bound and factor": lambda net, x, valid: net.Mul(net.Min(x, shared := net.constant(f32([INF]))), shared),
}


@pytest.mark.parametrize("name", [*MEANT, *NOT_MEANT])
def test_only_an_infinity_that_is_not_meant_is_an_error(name):
    net = Net()
    model = net.model((MEANT | NOT_MEANT)[name](net, net.input("x", [1, 4]), net.input("valid", [1, 4], "bool")))
    found = {signal.id for signal in inspect_model(model, hardware="t4").risk_signals}
    assert ("non_finite_weights" in found) == (name in NOT_MEANT)
