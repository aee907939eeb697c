import json

import onnx
import pytest
from nets import Net, mlp
from pytest import approx
from sites import Project, report_of

from autodoc_gen import AutodocError, inspect_model
from autodoc_gen.config.options import Options
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.report import Report

WIDTH, WORDS = 32, 100
TOKEN_BYTES = 2 * WIDTH * 4  # a key and a value, in float32
WEIGHT_BYTES = (2 * WORDS * WIDTH + 3 * WIDTH * WIDTH) * 4  # the embedding and the head; three projections
STEP_BYTES = (WIDTH + WORDS) * 4  # the head holds most: its input and its scores


def decoder(tokens="sequence", batch="batch"):
    """One layer of attention over a cache."""
    net = Net()
    x = net.Gather(net.weight(WORDS, WIDTH), net.input("input_ids", [batch, tokens], "int64"))
    query, *new = (net.MatMul(x, net.weight(WIDTH, WIDTH)) for _ in range(3))
    past = [net.input(f"past_key_values.0.{kind}", [batch, "past_sequence", WIDTH]) for kind in ("key", "value")]
    keys, values = (net.Concat(old, added, axis=1) for old, added in zip(past, new, strict=True))
    scores = net.Softmax(net.MatMul(query, net.Transpose(keys, perm=[0, 2, 1])))
    return net.model(net.MatMul(net.MatMul(scores, values), net.weight(WIDTH, WORDS)), keys, values)


def plan(model=None, memory="1 GB", **asked):
    toy = {"family": "amd", "memory": memory, "overhead": 1000, "bandwidth_gbs": 1, "fp32_tflops": 1, "fp16_tflops": 2}
    return inspect_model(model or decoder(), hardware="toy", devices={"toy": toy}, **asked).hardware_estimates.serving


@pytest.fixture
def saved(tmp_path):
    onnx.save(decoder(), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_memory_by_cause():
    found = plan(context="8k", users=16)
    assert (found.context, found.users, found.fits, found.context_limit) == (8192, 16, True, None)
    assert (found.memory.weights, found.memory.kv_cache) == (WEIGHT_BYTES, 16 * 8192 * TOKEN_BYTES)
    assert found.memory.activations == (512 + 16) * STEP_BYTES  # one piece of a prompt, and a step for each user
    assert found.memory_bytes == WEIGHT_BYTES + 16 * 8192 * TOKEN_BYTES + 528 * STEP_BYTES + 1000
    assert found.tokens_per_s == approx(16 * found.tokens_per_s_per_user, rel=1e-3)


def test_the_most_users_and_the_longest_context_are_those_that_just_fit():
    memory = 1000 + WEIGHT_BYTES + 512 * STEP_BYTES + 5 * (2000 * TOKEN_BYTES + STEP_BYTES)
    just = plan(memory=memory, context=2000, users=5)
    assert (just.fits, just.max_users, just.max_context) == (True, 5, 2000)
    short = plan(memory=memory - 1, context=2000, users=5)
    assert (short.fits, short.max_users, short.max_context) == (False, 4, 1999)
    none = plan(memory=WEIGHT_BYTES, users=1)
    assert (none.fits, none.max_users, none.max_context) == (False, 0, 0)


def test_a_long_step_takes_as_long_as_reading_the_caches():
    seconds = 64 * 32768 * TOKEN_BYTES / 1e9  # at 1 GB/s
    assert seconds < 1 / plan(context="32k", users=64).tokens_per_s_per_user < 1.3 * seconds


@pytest.mark.parametrize("name", ["digit_decoder.onnx", "digit_decoder_q4.onnx"])
def test_a_plan_from_short_lengths_agrees_with_the_graph_walked_at_that_length(examples, name):
    walked = inspect_model(examples / name, hardware="l4", dims={"sequence": 1000}, batch_size=4).hardware_estimates
    planned = inspect_model(examples / name, hardware="l4", context=1000, users=4).hardware_estimates.serving
    assert planned.time_to_first_token_ms == approx(walked.time_to_first_token_ms, rel=0.03)
    assert planned.tokens_per_s == approx(walked.tokens_per_s, rel=0.03)
    assert planned.memory.kv_cache == walked.vram.kv_cache


def test_the_graphs_own_dimensions_do_not_change_a_plan():
    asked = {"context": 1024, "users": 3}
    assert plan(**asked) == plan(dims={"sequence": 7, "past_sequence": 90}, batch_size=5, **asked)


@pytest.mark.parametrize(("bits", "with_scales"), [(16, 16), (8, 8.5), (4, 4.5)])
def test_narrower_weights_as_a_what_if(bits, with_scales):
    found = plan(context=1024, weight_bits=bits)
    assert found.memory.weights == (WORDS * WIDTH + 3 * WIDTH * WIDTH) * with_scales / 8 + WORDS * WIDTH * 2
    assert found.memory.kv_cache == 1024 * TOKEN_BYTES / 2


def test_a_model_of_one_token_a_call_reads_its_prompt_in_steps():
    halfway = plan(decoder(tokens=1, batch=1), context=500)
    found = plan(decoder(tokens=1, batch=1), context=1000)
    assert found.time_to_first_token_ms == approx(1000 * 1e3 / halfway.tokens_per_s_per_user, rel=1e-3)
    assert "many calls" in found.notes[0] and "fixes its batch" in found.notes[1]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("config.json", {"max_position_embeddings": 2048}),
        ("config.json", {"text_config": {"n_positions": 2048}}),
        ("genai_config.json", {"model": {"context_length": 2048}}),
    ],
)
def test_nothing_is_planned_past_the_limit(saved, name, keys):
    saved.with_name(name).write_text(json.dumps(keys))
    found = plan(saved, users=2)
    assert (found.context, found.max_context, found.context_limit, found.context_limit_source) == (*[2048] * 3, name)
    with pytest.raises(AutodocError, match=f"limit of 2,048, which {name} gives"):
        plan(saved, context=2049)


def test_a_longest_context_that_goes_by_memory_alone_says_so(saved):
    assert "only what the memory holds" in plan(saved, users=1).notes[-1]
    assert not plan(saved, memory=WEIGHT_BYTES, users=1).notes  # none fits
    saved.with_name("config.json").write_text(json.dumps({"max_position_embeddings": 2048}))
    assert not plan(saved, users=1).notes


def test_a_site_knows_the_limit_too(tmp_path, examples):
    project = Project(tmp_path, hardware=["l4"])
    project.write("models/talker.onnx", (examples / "digit_decoder.onnx").read_bytes())
    for tokens in (2048, 1024):  # the second build must not take the first one's from its cache
        project.write("models/config.json", json.dumps({"max_position_embeddings": tokens}))
        assert report_of(project.generate(), "talker")["hardware_estimates"]["serving"]["context_limit"] == tokens


def test_a_position_table_is_a_limit():
    model = decoder()
    model.graph.initializer.append(onnx.numpy_helper.from_array(Net().weight(60, WIDTH), "wpe.weight"))
    assert plan(model, users=1).context == 60


@pytest.mark.parametrize("shape", [(60, WIDTH), (1, 1, 60, WIDTH), (1, 60, 1, WIDTH)])
def test_a_rotary_table_may_be_shaped_to_broadcast(shape):
    model = decoder()
    model.graph.initializer.append(onnx.numpy_helper.from_array(Net().weight(*shape), "rotary_emb.cos_cached"))
    assert plan(model, users=1).context_limit == 60


@pytest.mark.parametrize(("operator", "streams"), [("RotaryEmbedding", []), ("MRotaryEmbedding", [3])])
def test_a_rotary_table_is_a_limit_whatever_its_name(operator, streams):
    net = Net()
    x = net.Gather(net.weight(WORDS, WIDTH), net.input("input_ids", ["batch", "sequence"], "int64"))
    positions = net.input("position_ids", [*streams, "batch", "sequence"], "int64")
    tables = [net.weight(300, WIDTH // 2) for _ in range(2)]
    turned = getattr(net, operator)(x, positions, *tables, domain="com.microsoft")
    keys = net.Concat(net.input("past_key_values.0.key", ["batch", "past_sequence", WIDTH]), turned, axis=1)
    logits = net.MatMul(net.MatMul(net.MatMul(x, net.Transpose(keys, perm=[0, 2, 1])), keys), net.weight(WIDTH, WORDS))
    assert plan(net.model(logits, keys), users=1).context_limit == 300


def test_sparse_attentions_rotary_table_is_a_limit():
    net = Net()
    x = net.Gather(net.weight(WORDS, WIDTH), net.input("input_ids", ["batch", "sequence"], "int64"))
    past = [net.input(f"past_key_values.0.{kind}", ["batch", 1, "past_sequence", WIDTH]) for kind in ("key", "value")]
    layout = [net.input(name, [1, 4], "int32") for name in ("block_rows", "block_columns")]
    lengths = [net.input("total_length", [], "int32"), net.input("key_lengths", ["batch"], "int32")]
    tables = [net.weight(300, WIDTH // 2) for _ in range(2)]
    settings = {"num_heads": 1, "kv_num_heads": 1, "do_rotary": 1, "domain": "com.microsoft", "outputs": 3}
    y, *present = net.SparseAttention(x, x, x, *past, *layout, *lengths, *tables, **settings)
    assert plan(net.model(net.MatMul(y, net.weight(WIDTH, WORDS)), *present), users=1).context_limit == 300


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"context": "long"}, "8k"),
        ({"context": 0}, "context"),
        ({"weight_bits": 3}, "16, 8 or 4"),
        ({"weight_bits": 4, "precision": "fp32"}, "Drop one"),
        ({"model": mlp(4, 4), "users": 2}, "KV cache"),
    ],
)
def test_what_cannot_be_planned_is_refused(asked, said):
    with pytest.raises(AutodocError, match=said):
        plan(**asked)


def test_other_models_have_no_plan_and_older_reports_open():
    keys = json.loads(inspect_model(mlp(4, 4), hardware="l4").to_json())
    assert keys["hardware_estimates"].pop("serving") is None
    assert Report.model_validate(keys).hardware_estimates.serving is None


def test_the_command_says_it_all(cli, saved):
    flags = ("--hardware", "l4", "--context", "8k", "--users", 16, "--weight-bits", 4)
    text = " ".join(cli(saved, *flags).output.split())
    assert "Serving 16 users at a context of 8,192, and weights at 4 bits" in text
    assert "KV cache 16.8 MB" in text  # 16 x 8192 x 128 bytes
    assert "limit is not known" in text and "Batches up to" not in text


def test_a_macs_gpu_has_its_share_of_the_memory_and_its_own_runtimes():
    found = Analysis(decoder(), Options(hardware=("M1 Max",), users=1)).report.hardware_estimates.serving
    assert found.available_bytes == 0.75 * 64 * 2**30
    assert found.support.runtime == "webgpu"
