"""The `ai.onnx.ml` domain, whose operators keep what they learnt in attributes."""

import math
from dataclasses import replace

from onnx import AttributeProto

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import Fact
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import Call, Op, each, per_input
from autodoc_gen.graph.ops.rules import always, first_type, same, same_as

ML = "ai.onnx.ml:"


def attribute_length(node: Node, name: str) -> int:
    attribute = node.attributes.get(name)
    if attribute is None:
        return 0
    if attribute.type == AttributeProto.TENSOR:
        return math.prod(attribute.t.dims)
    return len(attribute.floats) + len(attribute.ints) + len(attribute.strings)


def _rows(call: Call) -> int:
    return math.prod(call.dims(0)[:-1])


def _classified(call: Call) -> list[Fact]:
    labels = [name for name in call.node.attributes if name.startswith("classlabels_")]
    classes = sum(attribute_length(call.node, name) for name in labels)
    if call.get("vectors_per_class") and not call.get("prob_a") and classes > 2:
        classes = classes * (classes - 1) // 2  # one score for each pair
    dtype = dtypes.STRING if call.get("classlabels_strings") else dtypes.INT64
    return [Fact(dtype, (_rows(call),)), Fact(dtypes.FLOAT, (_rows(call), classes))]


def _regressed(call: Call) -> list[Fact]:
    dtype = first_type(call) if call.node.op_type == "TreeEnsemble" else dtypes.FLOAT
    return [Fact(dtype, (_rows(call), call.get("targets") or call.get("n_targets") or 1))]


def _linear_macs(call: Call) -> int:
    return _rows(call) * (attribute_length(call.node, "coefficients") + attribute_length(call.node, "support_vectors"))


def _tree_steps(call: Call) -> int:
    """At most one comparison for each level of each tree, and one addition for its leaf."""
    return _rows(call) * sum(depth + 1 for depth in tree_depths(call.node))


def tree_depths(node: Node) -> list[int]:
    """The comparisons on the longest path of each tree."""
    true, false = node.get("nodes_truenodeids", []), node.get("nodes_falsenodeids", [])
    if node.op_type == "TreeEnsemble":
        flags = zip(true, node.get("nodes_trueleafs"), false, node.get("nodes_falseleafs"), strict=True)
        below = {
            at: [child for child, is_leaf in ((a, a_leaf), (b, b_leaf)) if not is_leaf]
            for at, (a, a_leaf, b, b_leaf) in enumerate(flags)
        }
        roots = node.get("tree_roots", [])
    else:
        trees, modes = node.get("nodes_treeids", []), node.get("nodes_modes", [])
        index = {key: at for at, key in enumerate(zip(trees, node.get("nodes_nodeids", []), strict=True))}
        below = {
            at: [index[tree, true[at]], index[tree, false[at]]] for at, tree in enumerate(trees) if modes[at] != "LEAF"
        }
        children = {child for pair in below.values() for child in pair}
        roots = [at for at in range(len(trees)) if at not in children]
    depths = []
    for root in roots:
        level, seen, depth = {root} & below.keys(), set(), 0
        while level:
            seen |= level
            level = {child for at in level for child in below[at] if child in below and child not in seen}
            depth += 1
        depths.append(depth)
    return depths


def _selected(call: Call) -> list[Fact]:
    return [Fact(first_type(call), (*(call.dims(0)[:-1] or (1,)), call.size(1)))]


def _vectorized(call: Call) -> list[Fact]:
    words = sum(attribute_length(call.node, name) for name in ("string_vocabulary", "int64_vocabulary"))
    return [Fact(dtypes.FLOAT, (1, words))]


_TO_FLOAT = Op("elementwise", flops=per_input(2), shape=same_as(always(dtypes.FLOAT)))
_LINEAR = Op("matrix", _linear_macs, learnt=("coefficients", "intercepts", "support_vectors", "rho"))
_LEAVES = ("nodes_values", "class_weights", "target_weights", "base_values")
_TREES = Op(
    "trees",
    flops=_tree_steps,
    shape=_regressed,
    learnt=(*_LEAVES, *(f"{name}_as_tensor" for name in _LEAVES), "nodes_splits", "leaf_weights"),
)

OPS = {
    **each("LinearClassifier SVMClassifier", replace(_LINEAR, shape=_classified), ML),
    **each("LinearRegressor SVMRegressor", replace(_LINEAR, shape=_regressed), ML),
    **each("TreeEnsemble TreeEnsembleRegressor", _TREES, ML),
    ML + "TreeEnsembleClassifier": replace(_TREES, shape=_classified),
    ML + "Scaler": replace(_TO_FLOAT, learnt=("offset", "scale")),
    ML + "Normalizer": _TO_FLOAT,
    **each("Binarizer Imputer", Op("elementwise", flops=per_input(1), shape=same), ML),
    **each("CategoryMapper LabelEncoder OneHotEncoder", Op("movement"), ML),
    ML + "ArrayFeatureExtractor": Op("movement", shape=_selected),
    ML + "FeatureVectorizer": Op(
        "movement", shape=lambda c: [Fact(dtypes.FLOAT, (_rows(c), sum(c.get("inputdimensions"))))]
    ),
    ML + "DictVectorizer": Op("movement", shape=_vectorized),
    **each("ZipMap CastMap", Op("movement", shape=lambda _: [Fact(kind="opaque")]), ML),
}
