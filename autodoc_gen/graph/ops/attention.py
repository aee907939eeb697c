"""Fused attention and rotary embedding. A causal mask or a window saves nothing in the count."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from autodoc_gen.graph.facts import Fact, Unknown
from autodoc_gen.graph.ops.op import COUNT, INTS, MS, TEXT, Call, Heads, Op, Operand, per_output, required
from autodoc_gen.graph.ops.rules import agree, first_type, same

_PER_SCORE = 7  # scale, mask and the five steps of softmax
_HEADS = required(COUNT)
_HEAD_COUNTS = {"q_num_heads": _HEADS, "kv_num_heads": _HEADS}


def _past(call: Call, index: int) -> int:
    return call.dims(index)[-2] if call.has(index) else 0


def _standard(call: Call) -> Heads:
    query, key, value = call.dims(0), call.dims(1), call.dims(2)
    past = _past(call, 4)
    if len(query) == 4:
        return Heads(query[0], query[1], key[1], query[2], key[2] + past, query[3], value[3])
    heads = call.get("q_num_heads")
    kv_heads = call.get("kv_num_heads")
    return Heads(query[0], heads, kv_heads, query[1], key[1] + past, query[2] // heads, value[2] // kv_heads)


def _standard_shape(call: Call) -> list[Fact]:
    h = _standard(call)
    dtype = first_type(call)
    out = _merged_heads(h, dtype)
    if len(call.dims(0)) != 3:
        out = Fact(dtype, (h.batch, h.heads, h.queries, h.value_width))
    return [out, *_present(h, h.keys, dtype), _scores(h, dtype)]


def _merged_heads(h: Heads, dtype: int) -> Fact:
    return Fact(dtype, (h.batch, h.queries, h.heads * h.value_width))


def _scores(h: Heads, dtype: int) -> Fact:
    return Fact(dtype, (h.batch, h.heads, h.queries, h.keys))


def _present(h: Heads, length: int, dtype: int) -> list[Fact]:
    return [Fact(dtype, (h.batch, h.kv_heads, length, width)) for width in (h.key_width, h.value_width)]


def _packed(call: Call) -> Heads:
    """ONNX Runtime's Attention, which holds the query, key and value projections as one matrix."""
    batch, queries, width = call.dims(0)
    rows, columns = call.dims(1)
    agree("features", width, rows)
    heads = call.get("num_heads")
    sizes = call.get("qkv_hidden_sizes") or [columns // 3] * 3
    keys = _past(call, 4) + (0 if call.get("past_present_share_buffer") else queries)
    return Heads(batch, heads, heads, queries, keys, sizes[0] // heads, sizes[2] // heads)


def _packed_shape(call: Call) -> list[Fact]:
    h = _packed(call)
    dtype = call.fact(2).dtype if call.has(2) else first_type(call)
    present = (2, h.batch, h.heads, h.keys, h.key_width)
    return [_merged_heads(h, dtype), Fact(dtype, present)]


def _multi_head(call: Call) -> Heads:
    query = call.dims(0)
    heads = call.get("num_heads")
    if len(query) == 5:  # query, key and value in one tensor
        return Heads(query[0], heads, heads, query[1], query[1], query[4], query[4])
    key = call.dims(1)
    width = query[2] // heads
    if len(key) == 5:  # key and value in one tensor
        value_width = width
    elif len(key) == 3:
        value_width = call.dims(2)[-1] // heads
    else:
        value_width = call.dims(2)[-1]
    new_keys = key[2] if len(key) == 4 else key[1]
    shared = call.has(8)  # the past is a buffer of full length that the new keys are written into
    keys = _past(call, 6) + (0 if shared else new_keys)
    return Heads(query[0], heads, heads, query[1], keys, width, value_width)


def _multi_head_shape(call: Call) -> list[Fact]:
    h = _multi_head(call)
    dtype = first_type(call)
    return [_merged_heads(h, dtype), *_present(h, h.keys, dtype), _scores(h, dtype)]


def _grouped(call: Call, length_at: int) -> Heads:
    batch, queries, width = call.dims(0)
    heads = call.get("num_heads")
    kv_heads = call.get("kv_num_heads")
    head_width = width // (heads if call.has(1) else heads + 2 * kv_heads)
    if call.has(3) and call.get("kv_cache_bit_width") != 4:  # a 4-bit cache holds two values in a byte
        agree("values in each cached head", call.dims(3)[-1], head_width)
    try:
        keys = int(call.value(length_at).reshape(-1)[0])
    except Unknown:
        new_keys = call.dims(1)[1] if call.has(1) else queries  # a layer that shares another's cache brings none
        keys = _past(call, 3) + new_keys
    return Heads(batch, heads, kv_heads, queries, keys, head_width, head_width)


def _grouped_shape(call: Call, length_at: int) -> list[Fact]:
    h = _grouped(call, length_at)
    dtype = first_type(call)
    length = max(h.keys, _past(call, 3))
    present = _present(h, length, dtype)
    if call.has(3):  # it is stored as the past is, which may be packed or a window of fixed length
        if call.get("sliding_window_cache"):
            length = _past(call, 3)
        present = [Fact(call.fact(3).dtype, (h.batch, h.kv_heads, length, call.dims(3)[-1]))] * 2
    return [_merged_heads(h, dtype), *present, _scores(h, dtype)]


def _grouped_attention(length_at: int) -> Op:
    """`length_at` is the input that holds the total number of keys."""
    return replace(
        _attention(partial(_grouped, length_at=length_at)),
        shape=partial(_grouped_shape, length_at=length_at),
        cache=(3, 4),
        shaped_by=(length_at,),
        sized_by_data=False,
        attributes={"num_heads": _HEADS, "kv_num_heads": _HEADS},
    )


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
    batch, tokens, features = call.dims(0)
    heads = call.get("q_num_heads")
    kv_heads = call.get("kv_num_heads")
    width = call.dims(2)[-1] // kv_heads
    window = call.get("state_window")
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
    attributes={"num_heads": _HEADS, "qkv_hidden_sizes": INTS},
)
_LINEAR = Op("attention", _linear_macs, attributes={**_HEAD_COUNTS, "update_rule": TEXT, "state_window": COUNT})
_ROTARY = Op("elementwise", flops=per_output(3), shape=same, like="RotaryEmbedding")

OPS = {
    "Attention": replace(_attention(_standard), shape=_standard_shape, cache=(4, 5), attributes=_HEAD_COUNTS),
    "LinearAttention": _LINEAR,
    "RotaryEmbedding": replace(_ROTARY, tables=(1, 2), position_table=2),
    MS + "Attention": _PACKED,
    MS + "QAttention": replace(
        _PACKED, operands=(Operand(0, 3, 6), Operand(1, 4, 7), Operand(2), Operand(5), Operand(8)), cache=(8,)
    ),
    MS + "MultiHeadAttention": replace(
        _attention(_multi_head), shape=_multi_head_shape, cache=(6, 7), attributes={"num_heads": _HEADS}
    ),
    MS + "GroupQueryAttention": replace(
        _grouped_attention(length_at=6), settings=(12, 13), tables=(7, 8), position_table=7, causal=True
    ),
    MS + "SparseAttention": replace(_grouped_attention(length_at=7), tables=(9, 10), position_table=9),
    MS + "LinearAttention": replace(_LINEAR, shape=_linear_shape, like="LinearAttention"),
    MS + "RotaryEmbedding": replace(_ROTARY, tables=(2, 3), position_table=2),
    MS + "MRotaryEmbedding": replace(_ROTARY, tables=(2, 3), position_table=2),
}
