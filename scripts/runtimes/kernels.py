"""Turns ONNX Runtime's own list of kernels into rows of a table."""

import os
from collections import defaultdict
from itertools import product
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from onnxruntime.capi import _pybind_state as state
from rows import LAST, Signature, Support, key_of, slots_of

Kernel = dict[str, Any]
"""Its `provider`, `domain`, `op`, first and last of `versions`, and `types` by the name of the constraint."""

_PUBLIC_DOMAINS = ("", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc")


def installed_kernels() -> list[Kernel]:
    """Those of the installed wheel."""
    return [
        {
            "provider": k.provider,
            "domain": k.domain,
            "op": k.op_name,
            "versions": k.version_range,
            "types": k.type_constraints,
        }
        for k in state.get_all_opkernel_def()
    ]


def _name(tensor_type: str) -> str:
    name = tensor_type.removeprefix("tensor(").removesuffix(")")
    return {"float": "float32", "double": "float64"}.get(name, name)


def _signatures(kernel: Kernel, schema: Any, key: str) -> set[Signature]:
    slots = slots_of(key)
    if not schema.inputs and slots == [0]:
        return {()}
    formals = [schema.outputs[0] if slot < 0 else schema.inputs[min(slot, len(schema.inputs) - 1)] for slot in slots]
    choices = [kernel["types"].get(formal.typeStr, formal.types) for formal in formals]
    names = [[_name(each) for each in types if each.startswith("tensor(")] for types in choices]
    return set(product(*names)) or {()}


def listed(kernels: list[Kernel], provider: str) -> Support:
    """What one provider has kernels for, over the opsets of each version of an operator."""
    versions = defaultdict(dict)
    for schema in state.get_all_operator_schema():
        versions[key_of(schema.domain, schema.name)][schema.since_version] = schema
    support: Support = defaultdict(lambda: defaultdict(set))
    for kernel in kernels:
        if kernel["provider"] != provider or kernel["domain"] not in _PUBLIC_DOMAINS:
            continue
        key = key_of(kernel["domain"], kernel["op"])
        first, last = kernel["versions"]
        starts = sorted(versions[key])
        for start, following in zip(starts, [*starts[1:], LAST + 1], strict=False):
            # A kernel with no last version is only for the version that it starts at.
            if start == first or first < start <= last < LAST:
                support[key][start, following - 1] |= _signatures(kernel, versions[key][start], key)
    return support
