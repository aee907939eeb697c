"""Checks the attributes that this package reads once, on loading, so that no rule has to doubt their types."""

from onnx import AttributeProto, TensorProto

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import ops
from autodoc_gen.graph.model import Node

_POSITIVE = "group bits K N expert_weight_bits fc1_expert_weight_bits fc2_expert_weight_bits fc3_expert_weight_bits"
_NOT_NEGATIVE = """block_size hidden_size num_heads q_num_heads kv_num_heads size targets n_targets channels
input_channels state_window num_scan_inputs to dtype output_dtype"""
_LEAST = dict.fromkeys(_POSITIVE.split(), 1) | dict.fromkeys(_NOT_NEGATIVE.split(), 0)
_NAMES = {
    "int": f"""{_POSITIVE} {_NOT_NEGATIVE} axis gather_axis quantize_axis new_axis keepdims start end layout dilation
        k transA transB signed narrow sampling_ratio""",
    "ints": """axes perm starts ends steps pads paddings strides dilations kernel_shape output_shape qkv_hidden_sizes
        scan_input_axes scan_output_axes inputdimensions shape""",
    "float": "alpha min max",
    "string": "activation activation_type auto_pad direction equation mode quant_type rounding_mode update_rule",
}
_KIND = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_OWN_KIND = {
    ("ConstantOfShape", "value"): "tensor",
    ("GroupNorm", "activation"): "int",
    ("SkipGroupNorm", "activation"): "int",
    ("MatMulBnb4", "quant_type"): "int",
    ("Upsample", "scales"): "floats",
}
# A hand-made file may have 1 for 1.0.
_ALSO = {"float": "int", "floats": "ints"}


def check_attributes(node: Node) -> None:
    if ops.of(node) is ops.UNKNOWN and not ops.known("", node.op_type):
        return  # nothing is read from it, and its names may mean anything
    if node.op_type == "Cast" and node.get("to") in TensorProto.DataType.keys():  # noqa: SIM118 - it is no dict
        node.attributes["to"] = AttributeProto(  # its first version named the type
            name="to", type=AttributeProto.INT, i=TensorProto.DataType.Value(node.get("to"))
        )
    for name, attribute in node.attributes.items():
        needed = _OWN_KIND.get((node.op_type, name)) or _KIND.get(name)
        if not needed or attribute.type == AttributeProto.UNDEFINED:
            continue
        found = AttributeProto.AttributeType.Name(attribute.type).lower()
        if found not in (needed, _ALSO.get(needed)):
            raise _damaged(node, f"has {found} for '{name}', which takes {needed}")
        if attribute.i < _LEAST.get(name, attribute.i):
            raise _damaged(node, f"has {name} = {attribute.i}, which must be at least {_LEAST[name]}")


def _damaged(node: Node, cause: str) -> AutodocError:
    return AutodocError(f"node '{node.name}' ({node.op_type}) {cause}. Export the model again.")
