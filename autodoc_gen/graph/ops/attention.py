"""Fused attention and rotary embedding. A causal mask or a window saves nothing in the count."""

from collections.abc import Callable
from dataclasses import replace

from autodoc_gen.graph.facts import Fact, Unknown
from autodoc_gen.graph.ops.op import MS, Call, Heads, Op, Operand, each, per_output
from autodoc_gen.graph.ops.rules import agree, first_type, same

_PER_SCORE = 7  # scale, mask and the five steps of softmax


def _past(call: Call, index: int) -> int:
    return call.dims(index)[-2] if call.has(index) else 0


def _standard(call: Call) -> Heads:
    q, k, v = call.dims(0), call.dims(1), call.dims(2)
    if len(q) == 4:
        return Heads(q[0], q[1], k[1], q[2], k[2] + _past(call, 4), q[3], v[3])
    heads, kv_heads = call.get("q_num_heads"), call.get("kv_num_heads")
    return Heads(q[0], heads, kv_heads, q[1], k[1] + _past(call, 4), q[2] // heads, v[2] // kv_heads)


def _standard_shape(call: Call) -> list[Fact]:
    h, dtype = _standard(call), first_type(call)
    flat = len(call.dims(0)) == 3
    out = (h.batch, h.queries, h.heads * h.value_width) if flat else (h.batch, h.heads, h.queries, h.value_width)
    return [Fact(dtype, out), *_present(h, h.keys, dtype), Fact(dtype, (h.batch, h.heads, h.queries, h.keys))]


def _present(h: Heads, length: int, dtype: int) -> list[Fact]:
    return [Fact(dtype, (h.batch, h.kv_heads, length, width)) for width in (h.key_width, h.value_width)]


def _packed(call: Call) -> Heads:
    """ONNX Runtime's Attention, which holds the query, key and value projections as one matrix."""
    (batch, queries, width), (rows, columns) = call.dims(0), call.dims(1)
    agree("features", width, rows)
    heads, sizes = call.get("num_heads"), call.get("qkv_hidden_sizes") or [columns // 3] * 3
    keys = _past(call, 4) + (0 if call.get("past_present_share_buffer") else queries)
    return Heads(batch, heads, heads, queries, keys, sizes[0] // heads, sizes[2] // heads)


def _packed_shape(call: Call) -> list[Fact]:
    h = _packed(call)
    dtype = call.fact(2).dtype if call.has(2) else first_type(call)
    present = (2, h.batch, h.heads, h.keys, h.key_width)
    return [Fact(dtype, (h.batch, h.queries, h.heads * h.value_width)), Fact(dtype, present)]


def _multi_head(call: Call) -> Heads:
    q, heads = call.dims(0), call.get("num_heads")
    if len(q) == 5:  # query, key and value in one tensor
        return Heads(q[0], heads, heads, q[1], q[1], q[4], q[4])
    k, width = call.dims(1), q[2] // heads
    keys = k[2] if len(k) == 4 else k[1]
    value_width = width if len(k) == 5 else call.dims(2)[-1] // (heads if len(k) == 3 else 1)
    shared = call.has(8)  # the past is a buffer of full length that the new keys are written into
    return Heads(q[0], heads, heads, q[1], _past(call, 6) + (0 if shared else keys), width, value_width)


def _multi_head_shape(call: Call) -> list[Fact]:
    h, dtype = _multi_head(call), first_type(call)
    out, scores = (h.batch, h.queries, h.heads * h.value_width), (h.batch, h.heads, h.queries, h.keys)
    return [Fact(dtype, out), *_present(h, h.keys, dtype), Fact(dtype, scores)]


def _grouped(call: Call) -> Heads:
    (batch, queries, width), heads, kv_heads = call.dims(0), int(call.get("num_heads")), int(call.get("kv_num_heads"))
    head_width = width // (heads if call.has(1) else heads + 2 * kv_heads)
    if call.has(3) and call.get("kv_cache_bit_width") != 4:  # a 4-bit cache holds two values in a byte
        agree("values in each cached head", call.dims(3)[-1], head_width)
    try:
        keys = int(call.value(7 if call.node.op_type == "SparseAttention" else 6).reshape(-1)[0])
    except Unknown:
        keys = _past(call, 3) + queries
    return Heads(batch, heads, kv_heads, queries, keys, head_width, head_width)


def _grouped_shape(call: Call) -> list[Fact]:
    h, dtype = _grouped(call), first_type(call)
    present = _present(h, max(h.keys, _past(call, 3)), call.fact(3).dtype if call.has(3) else dtype)
    if call.has(3):  # it is stored as the past is, which may be packed or a window of fixed length
        length = _past(call, 3) if call.get("sliding_window_cache") else present[0].dims[2]
        present = [Fact(present[0].dtype, (h.batch, h.kv_heads, length, call.dims(3)[-1]))] * 2
    out, scores = (h.batch, h.queries, h.heads * h.value_width), (h.batch, h.heads, h.queries, h.keys)
    return [Fact(dtype, out), *present, Fact(dtype, scores)]


def core_macs(h: Heads) -> int:
    """Queries times keys, and scores times values."""
    return h.scores * (h.key_width + h.value_width)


def _attention(heads: Callable[[Call], Heads]) -> Op:
    return Op(
        "attention",
        lambda call: core_macs(heads(call)),
        lambda call: _PER_SCORE * heads(call).scores,
        heads=heads,
        like="Attention",
    )


def _linear_macs(call: Call) -> int:
    """Per token and head: write the state, read it out, and for the delta rules read it once more."""
    batch, tokens, _ = call.dims(1)
    key_width = call.dims(0)[-1] // call.get("q_num_heads")
    writes = 2 if "delta" in call.get("update_rule", "gated_delta") else 1
    return int(batch * tokens * key_width * (writes * call.dims(2)[-1] + call.out.dims[-1]))


def _linear_shape(call: Call) -> list[Fact]:
    (batch, tokens, features), heads, kv_heads = call.dims(0), call.get("q_num_heads"), call.get("kv_num_heads")
    width, window = call.dims(2)[-1] // kv_heads, call.get("state_window")
    state = (*([window] if window else []), batch, kv_heads, features // heads, width)
    return [Fact(first_type(call), (batch, tokens, max(heads, kv_heads) * width)), Fact(first_type(call), state)]


_PACKED = replace(
    _attention(_packed),
    macs=lambda call: call.size(0) * call.dims(1)[1] + core_macs(_packed(call)),
    flops=lambda call: _PER_SCORE * _packed(call).scores + call.size(0) // call.dims(1)[0] * call.dims(1)[1],
    shape=_packed_shape,
    weights=(1,),
    bias=2,
    cache=(4,),
)
_ROTARY = Op("elementwise", flops=per_output(3), shape=same, like="RotaryEmbedding")

OPS = {
    "Attention": replace(_attention(_standard), shape=_standard_shape, cache=(4, 5)),
    "LinearAttention": Op("attention", _linear_macs),
    "RotaryEmbedding": _ROTARY,
    MS + "Attention": _PACKED,
    MS + "QAttention": replace(
        _PACKED, operands=(Operand(0, 3, 6), Operand(1, 4, 7), Operand(2), Operand(5), Operand(8)), cache=(8,)
    ),
    MS + "MultiHeadAttention": replace(_attention(_multi_head), shape=_multi_head_shape, cache=(6, 7)),
    MS + "GroupQueryAttention": replace(
        _attention(_grouped), shape=_grouped_shape, cache=(3, 4), shaped_by=(6,), settings=(12, 13)
    ),
    MS + "SparseAttention": replace(_attention(_grouped), shape=_grouped_shape, cache=(3, 4), shaped_by=(7,)),
    MS + "LinearAttention": Op("attention", _linear_macs, shape=_linear_shape, like="LinearAttention"),
    **each("RotaryEmbedding MRotaryEmbedding", _ROTARY, MS),
}
