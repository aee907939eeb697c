"""Nodes that hold a network's weights in a form that only their own runtime can read.

They have no entry in the table, since nothing can be counted of them.
"""

import math
import re

from onnx import AttributeProto

from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import MS

_COMPILED = (MS + "EPContext", MS + "Snpe")
_COMPILED_FILE = re.compile(rb"\.(bin|blob|dlc|engine|hef|om|plan|rknn|trt|xmodel)$")
_MOST_SETTINGS = 64
"""Numbers in one attribute that may still be settings, such as anchor sizes."""
_LONGEST_SETTING = 1000  # bytes


def hides_weights(node: Node) -> bool:
    """Whether a node of an unknown operator is a compiled network, or has attributes that must be weights."""
    return f"{node.domain}:{node.op_type}" in _COMPILED or any(map(_is_payload, node.attributes.values()))


def _is_payload(attribute: AttributeProto) -> bool:
    tensors = [attribute.t] if attribute.type == AttributeProto.TENSOR else attribute.tensors
    numbers = len(attribute.floats) + sum(math.prod(tensor.dims) for tensor in tensors)
    if numbers > _MOST_SETTINGS or len(attribute.s) > _LONGEST_SETTING:
        return True
    return bool(_COMPILED_FILE.search(attribute.s))
