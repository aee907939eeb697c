import numpy as np
import pytest
from nets import run

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.io.load import load
from autodoc_gen.graph.shapes.bind import Binder
from autodoc_gen.graph.shapes.dims import Request


@pytest.fixture(scope="session")
def matches_runtime():
    """Checks the shape and type of every value against a real run. Only the feeds' shapes are given away."""

    def check(net, **feeds):
        names = [name for node in net.nodes for name in node.output]
        model = net.model(*names)
        real = run(model, **feeds)
        binding = Binder(load(model)).bind(Request(input_shapes={name: a.shape for name, a in feeds.items()}))
        for name, array in zip(names, real, strict=True):
            if isinstance(array, np.ndarray):
                fact = binding.fact(name)
                assert (name, fact.shape, dtypes.to_numpy(fact.dtype)) == (name, array.shape, array.dtype)
        assert binding.complete
        assert not binding.tally.gaps
        return binding

    return check
