"""A Llama-style decoder without weights, in the fused operators that ONNX Runtime deploys one with."""

import math

from onnx import ModelProto, TensorProto, helper

_CONTRIB = "com.microsoft"
_BLOCK = 32


class _Builder:
    def __init__(self, four_bits: bool) -> None:
        self.four_bits = four_bits
        self.nodes: list = []
        self.weights: list[TensorProto] = []

    def weight(self, *shape: int, dtype: int = TensorProto.FLOAT16) -> str:
        tensor = TensorProto(name=f"weight{len(self.weights)}", dims=shape, data_type=dtype)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="not-there.bin")
        nbytes = math.prod(shape) * helper.tensor_dtype_to_np_dtype(dtype).itemsize
        tensor.external_data.add(key="length", value=str(nbytes))
        self.weights.append(tensor)
        return tensor.name

    def add(self, operator: str, *inputs: str, also: tuple[str, ...] = (), **attributes: object) -> str:
        """A node's first output. `also` names its others."""
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name, *also], **attributes))
        return name

    def project(self, value: str, before: int, after: int) -> str:
        if not self.four_bits:
            return self.add("MatMul", value, self.weight(before, after))
        blocks = before // _BLOCK
        packed = (self.weight(after, blocks, _BLOCK // 2, dtype=TensorProto.UINT8), self.weight(after * blocks))
        return self.add("MatMulNBits", value, *packed, domain=_CONTRIB, K=before, N=after, bits=4, block_size=_BLOCK)

    def residual(self, stream: str, update: str, width: int) -> tuple[str, str]:
        """The sum, and its norm."""
        total = f"sum{len(self.nodes)}"
        operands = (stream, update, self.weight(width))
        return total, self.add("SkipSimplifiedLayerNormalization", *operands, also=("", "", total), domain=_CONTRIB)


def decoder(
    layers: int, width: int, heads: int, kv_heads: int, ffn: int, vocabulary: int, four_bits: bool
) -> ModelProto:
    """Its open axes are `batch`, `sequence` and `past_sequence`."""
    net = _Builder(four_bits)
    head_width = width // heads
    port = helper.make_tensor_value_info
    inputs = [
        port("input_ids", TensorProto.INT64, ["batch", "sequence"]),
        port("seqlens_k", TensorProto.INT32, ["batch"]),
        port("total_length", TensorProto.INT32, []),
    ]
    caches = []
    stream = net.add("Gather", net.weight(vocabulary, width), "input_ids")
    normed = net.add("SimplifiedLayerNormalization", stream, net.weight(width))
    for layer in range(layers):
        past = (f"past.{layer}.key", f"past.{layer}.value")
        present = (f"present.{layer}.key", f"present.{layer}.value")
        inputs += [port(name, TensorProto.FLOAT16, ["batch", kv_heads, "past_sequence", head_width]) for name in past]
        caches += present
        joined = net.project(normed, width, width + 2 * kv_heads * head_width)
        operands = (joined, "", "", *past, "seqlens_k", "total_length")
        mixed = net.add(
            "GroupQueryAttention", *operands, also=present, domain=_CONTRIB, num_heads=heads, kv_num_heads=kv_heads
        )
        stream, normed = net.residual(stream, net.project(mixed, width, width), width)
        gate = net.project(normed, width, ffn)
        inner = net.add("Mul", net.add("Mul", gate, net.add("Sigmoid", gate)), net.project(normed, width, ffn))
        stream, normed = net.residual(stream, net.project(inner, ffn, width), width)
    outputs = [port(name, TensorProto.FLOAT16, None) for name in (net.project(normed, width, vocabulary), *caches)]
    graph = helper.make_graph(net.nodes, "decoder", inputs, outputs, net.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)])
