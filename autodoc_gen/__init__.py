"""ONNX Autodoc: what a model is, what it costs, and where it will run.

Only the names in `__all__` are public. The submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autodoc_gen.errors import AutodocError

if TYPE_CHECKING:
    from autodoc_gen.api.models import compare_models, inspect_model, simulate
    from autodoc_gen.api.weights import (
        compute_all_layer_ranges,
        extract_layer_params,
        extract_weight_tensors,
        get_layers_with_params,
    )
    from autodoc_gen.evaluation.simulation.formats import number_format
    from autodoc_gen.report.report import Report

__all__ = [
    "AutodocError",
    "Report",
    "compare_models",
    "compute_all_layer_ranges",
    "extract_layer_params",
    "extract_weight_tensors",
    "get_layers_with_params",
    "inspect_model",
    "number_format",
    "simulate",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and a warm site build never import onnx.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (
        import_module(f"{__name__}.{module}")
        for module in ("api.models", "api.weights", "evaluation.simulation.formats")
    )
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted(__all__)
