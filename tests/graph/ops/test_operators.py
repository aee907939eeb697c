"""The operator table against onnx's list of operators, and against what ONNX Runtime really produces."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from nets import Net

from autodoc_gen import inspect_model
from autodoc_gen.graph import ops

MS, ML = "com.microsoft", "ai.onnx.ml"


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def u8(*shape):
    return ones(*shape, dtype="uint8")


def i32(*shape):
    return ones(*shape, dtype="int32")


def ints(*values):
    return np.array(values, "int64")


def test_every_standard_and_classical_operator_is_in_the_table():
    schemas = [s for s in onnx.defs.get_all_schemas_with_history() if s.domain in ("", ML)]
    assert len(schemas) > 200
    assert {s.name for s in schemas if not ops.known(s.domain, s.name)} == set()


def test_no_operator_that_computes_is_free():
    computing = ("convolution", "matrix", "attention", "recurrent", "normalization", "activation", "elementwise")
    assert [name for name, op in ops.TABLE.items() if op.family in computing and not (op.macs or op.flops)] == []


S, Z = np.float32(0.5), np.uint8(0)
Q = (S, Z)
X, IMAGE, CODES = ones(2, 3, 16), ones(1, 4, 6, 6), u8(1, 4, 6, 6)
KERNEL, IDS = ones(5, 4, 3, 3), i32(2, 3)
CONV = 5 * 4 * 4 * 4 * 3 * 3  # outputs × one filter
DENSE = 2 * 3 * 16 * 8
SCORES = 2 * 4 * 3  # batch × heads × queries, for each key
NORM = (ones(16), ones(16))
TABLES = ((9, 16), (5, 16), (2, 16), (16,), (16,))
EMBEDDED = 9 * 16 + 5 * 16 + 2 * 16 + 2 * 16
EXPERTS = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1}


class Fed:
    """An operand that is an input of the model. The first always is."""

    def __init__(self, array):
        self.array = array


def case(op_type, *operands, macs=0, params=0, domain=MS, **attributes):
    return pytest.param(op_type, operands, {"domain": domain, **attributes}, macs, params, id=op_type)


# fmt: off
CASES = [
    case("FusedConv", IMAGE, KERNEL, ones(5), activation="Relu", macs=CONV, params=185),
    case("QLinearConv", u8(1, 6, 6, 4), *Q, u8(5, 4, 3, 3), *Q, *Q, i32(5), channels_last=1, macs=CONV, params=185),
    case("QLinearConv", CODES, *Q, u8(5, 4, 3, 3), *Q, *Q, domain="", macs=CONV, params=180),
    case("ConvInteger", CODES, u8(5, 4, 3, 3), domain="", macs=CONV, params=180),
    case("CausalConvWithState", ones(2, 4, 7), ones(4, 1, 3), outputs=2, macs=2 * 4 * 7 * 3, params=12),
    case("FusedMatMul", X, ones(8, 16), transB=1, macs=DENSE, params=128),
    case("FusedMatMul", ones(3, 2, 16), Fed(ones(2, 16, 8)), transBatchA=1, macs=DENSE),
    case("FusedGemm", ones(6, 16), ones(16, 8), ones(8), activation="Relu", macs=DENSE, params=136),
    case("QGemm", u8(6, 16), *Q, u8(16, 8), *Q, i32(8), *Q, macs=DENSE, params=136),
    case("QGemm", u8(6, 16), *Q, u8(8, 16), *Q, transB=1, macs=DENSE, params=128),
    case("MatMulIntegerToFloat", u8(2, 3, 16), u8(16, 8), S, ones(8), Z, u8(8), ones(8), macs=DENSE, params=136),
    case("DynamicQuantizeMatMul", X, u8(16, 8), ones(8), u8(8), macs=DENSE, params=128),
    case("MatMulNBits", X, u8(8, 1, 16), ones(8), K=16, N=8, bits=4, block_size=32, macs=DENSE, params=128),
    case("MatMulBnb4", X, u8(64), ones(8), K=16, N=8, block_size=16, quant_type=1, macs=DENSE, params=128),
    case("GatherBlockQuantized", Fed(IDS), u8(9, 16), ones(9, 2), block_size=16, params=9 * 32),
    case("MoE", X, Fed(ones(6, 4)), ones(4, 64, 16), "", ones(4, 16, 32), **EXPERTS, macs=6 * 2 * 1536, params=6144),
    case("QMoE", X, Fed(ones(6, 4)), u8(4, 64, 8), ones(4, 64), "", u8(4, 16, 16), ones(4, 16), **EXPERTS,
         expert_weight_bits=4, macs=6 * 2 * (64 * 16 + 16 * 32), params=4 * (64 * 16 + 16 * 32)),
    case("Attention", X, ones(16, 48), ones(48), num_heads=4, macs=6 * 16 * 48 + SCORES * 3 * 8, params=17 * 48),
    case("Attention", X, ones(16, 48), ones(48), "", Fed(ones(2, 2, 4, 5, 4)), num_heads=4, outputs=2,
         macs=6 * 16 * 48 + SCORES * 8 * 8, params=17 * 48),
    case("QAttention", u8(2, 3, 16), u8(16, 48), ones(48), S, S, "", Z, Z, num_heads=4,
         macs=6 * 16 * 48 + SCORES * 3 * 8, params=17 * 48),
    case("MultiHeadAttention", X, Fed(ones(2, 7, 16)), Fed(ones(2, 7, 24)), num_heads=4, macs=SCORES * 7 * (4 + 6)),
    case("MultiHeadAttention", X, Fed(X), Fed(X), "", "", "", *[Fed(ones(2, 4, 5, 4))] * 2, num_heads=4, outputs=3,
         macs=SCORES * (5 + 3) * 8),
    case("GroupQueryAttention", ones(1, 3, 64), "", "", *[Fed(ones(1, 2, 5, 8))] * 2, np.int32([7]), np.int32(8),
         num_heads=4, kv_num_heads=2, outputs=3, macs=4 * 3 * 8 * 16),
    case("Attention", ones(2, 4, 3, 4), *[Fed(ones(2, 2, 7, 4))] * 2, domain="", macs=SCORES * 7 * 8),
    case("LinearAttention", X, Fed(ones(2, 3, 8)), Fed(ones(2, 3, 12)), q_num_heads=4, kv_num_heads=2,
         update_rule="linear", outputs=2, macs=6 * (2 + 4) * 4 * 6),  # 2 states are written and 4 heads read
    case("RotaryEmbedding", X, ints(0), ones(9, 2), ones(9, 2), params=36),
    case("EmbedLayerNormalization", IDS, Fed(IDS), *(ones(*shape) for shape in TABLES), Fed(IDS), outputs=2,
         params=EMBEDDED),
    case("QEmbedLayerNormalization", IDS, Fed(IDS), *(u8(*shape) for shape in TABLES), Fed(IDS), *[S] * 5, *[Z] * 5,
         outputs=2, params=EMBEDDED),
    case("SkipLayerNormalization", X, Fed(X), *NORM, params=32),
    case("SkipSimplifiedLayerNormalization", X, Fed(X), ones(16), params=16),
    case("SimplifiedLayerNormalization", X, ones(16), domain="", params=16),
    case("GatedRMSNorm", X, ones(8), Fed(X), params=8),
    case("LinearAttentionGate", X, *NORM, Fed(X), outputs=2, params=32),
    case("Gelu", X),
    case("QuickGelu", X),
    case("BiasGelu", X, ones(16), params=16),
    case("FastGelu", X, ones(16), params=16),
    case("DynamicQuantizeLSTM", X, u8(1, 16, 20), u8(1, 5, 20), *[""] * 5, ones(1), u8(1), ones(1), u8(1),
         hidden_size=5, outputs=3, macs=6 * 21 * 20, params=21 * 20),
    case("QLinearAdd", CODES, *Q, u8(4, 1, 1), *Q, *Q, params=4),
    case("QLinearMul", CODES, *Q, Fed(u8(3, 1, 1, 1)), *Q, *Q),
    case("QLinearSigmoid", CODES, *Q, *Q),
    case("QLinearLeakyRelu", CODES, *Q, *Q),
    case("QLinearSoftmax", CODES, *Q, *Q, opset=13),
    case("QLinearAveragePool", CODES, *Q, *Q, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
    case("QLinearGlobalAveragePool", CODES, *Q, *Q, channels_last=1),
    case("QLinearConcat", S, Z, Fed(CODES), *Q, Fed(CODES), *Q, axis=1),
    case("QLinearWhere", ones(6, dtype=bool), Fed(CODES), *Q, Fed(CODES), *Q, *Q),
    case("NhwcMaxPool", CODES, kernel_shape=[2, 2]),
    case("CDist", ones(5, 6), ones(9, 6), metric="sqeuclidean", params=54),
    case("CropAndResize", IMAGE, ones(3, 4), 0 * i32(3), np.int32([2, 5])),
    case("MurmurHash3", IDS),
    case("Pad", X, ints(1, 2), "", ints(-1), domain=""),
    case("Compress", X, np.array([True, False, True]), axis=1, domain=""),
    case("MaxUnpool", ones(1, 1, 1, 1), ints(0).reshape(1, 1, 1, 1), ints(1, 1, 3, 3), kernel_shape=[2, 2], domain=""),
    case("Einsum", X, ones(16, 8), equation="...d,de", domain="", macs=DENSE, params=128),
    case("GRU", X, ones(2, 15, 16), ones(2, 15, 5), hidden_size=5, direction="bidirectional", outputs=2, domain="",
         macs=6 * 2 * 15 * 21, params=2 * 15 * 21),
    case("LinearClassifier", ones(5, 2), coefficients=[1.0] * 6, intercepts=[0.0] * 3, classlabels_ints=[0, 1, 2],
         outputs=2, domain=ML, macs=5 * 6, params=9),
    case("Scaler", ones(5, 2), offset=[0.0, 1.0], scale=[1.0, 2.0], domain=ML, params=4),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "operands", "attributes", "macs", "params"), CASES)
def test_shapes_and_counts(matches_runtime, op_type, operands, attributes, macs, params):
    net, feeds, names = Net(opset=23), {}, []
    for index, operand in enumerate(operands):
        if isinstance(operand, Fed) or index == 0:
            array = feeds[f"x{index}"] = np.asarray(operand.array if isinstance(operand, Fed) else operand)
            operand = net.input(f"x{index}", array.shape, array.dtype)
        names.append(operand)
    if op_type == "GatherBlockQuantized":  # the table comes first
        names[:2] = names[1::-1]
    getattr(net, op_type)(*names, **attributes)
    matches_runtime(net, **feeds)
    report = inspect_model(net.model(*net.nodes[0].output))
    assert (report.flop_counts.macs, report.param_counts.total) == (macs, params)


def test_a_model_saved_at_the_highest_optimisation_level_is_counted(tmp_path):
    net = Net()
    x = net.Relu(net.Conv(net.input("x", [1, 16, 8, 8]), net.weight(32, 16, 3, 3), pads=[1] * 4))
    x = net.Conv(net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), net.weight(16, 32, 1, 1))
    options = ort.SessionOptions()
    options.log_severity_level, options.optimized_model_filepath = 4, str(tmp_path / "m.onnx")
    ort.InferenceSession(net.model(net.GlobalAveragePool(x)).SerializeToString(), options)
    report = inspect_model(tmp_path / "m.onnx")
    assert report.flop_counts.complete
    assert report.flop_counts.macs == 64 * 32 * 16 * 9 + 16 * 16 * 32
    assert report.outputs[0].shape == [1, 16, 1, 1]


def test_qonnx_quant_passes_weights_through_and_its_settings_are_no_parameters():
    net = Net()
    weight = net.Quant(net.weight(4, 3), ones(3), 0 * ones(3), np.float32(2), domain="qonnx.custom_op.general")
    report = inspect_model(net.model(net.MatMul(net.input("x", [1, 4]), weight)))
    assert (report.param_counts.total, report.flop_counts.macs, report.precision) == (12, 12, "int2")


def test_a_tree_ensemble_reports_trees_nodes_and_depth(matches_runtime):
    net = Net()  # a tree with two splits, one under the other, and a tree that is a single leaf
    y = net.TreeEnsembleRegressor(
        net.input("x", ["n", 2]),
        domain=ML,
        n_targets=1,
        nodes_treeids=[0, 0, 0, 0, 0, 1],
        nodes_nodeids=[0, 1, 2, 3, 4, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "BRANCH_LEQ", "LEAF", "LEAF", "LEAF"],
        nodes_featureids=[0] * 6,
        nodes_values=[0.5] * 6,
        nodes_truenodeids=[1, 0, 3, 0, 0, 0],
        nodes_falsenodeids=[2, 0, 4, 0, 0, 0],
        target_treeids=[0, 0, 0, 1],
        target_nodeids=[1, 3, 4, 0],
        target_ids=[0] * 4,
        target_weights=[1.0] * 4,
    )
    matches_runtime(net, x=ones(3, 2))
    trees = inspect_model(net.model(y)).graph_summary.trees
    assert (trees.trees, trees.nodes, trees.max_depth) == (2, 6, 2)
