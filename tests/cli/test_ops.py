import json

import numpy as np
import onnx
from nets import Net, mlp

f32, u8 = np.float32, np.uint8


def operations(cli, net, output, tmp_path):
    cli("ops", net.save(tmp_path / "m.onnx", output), "-o", tmp_path / "ops.json")
    return {entry["name"]: entry for entry in json.loads((tmp_path / "ops.json").read_text())["operations"]}


def test_every_quantized_node_with_its_numbers(cli, tmp_path):
    net = Net()
    values = {"xs": f32(0.5), "xz": u8(3), "ws": np.array([1, np.inf], f32), "wz": np.array([4, 5], u8)}
    xs, xz, ws, wz = (net.constant(value, name) for name, value in values.items())
    x = net.QuantizeLinear(net.input("x", [1, 1, 4, 4]), xs, xz, name="q")
    y = net.QLinearConv(
        x, xs, xz, np.ones((2, 1, 1, 1), u8), ws, wz, xs, xz, strides=[2, 2], auto_pad="VALID", name="c"
    )
    found = operations(cli, net, net.Relu(net.DequantizeLinear(y, xs, xz, name="dq")), tmp_path)
    assert list(found) == ["q", "c", "dq"]
    assert (found["c"]["op_type"], found["c"]["inputs"][0], found["c"]["outputs"]) == ("QLinearConv", x, [y])
    assert found["c"]["attributes"] == {"strides": [2, 2], "auto_pad": "VALID"}
    assert found["c"]["scales"] == {"xs": 0.5, "ws": [1, "inf"]}
    assert found["c"]["zero_points"] == {"xz": 3, "wz": [4, 5]}


def test_a_dynamic_weights_scale_is_found_through_the_graph(cli, tmp_path):
    net = Net()
    x, scale, zero = net.DynamicQuantizeLinear(net.input("x", [1, 4]), outputs=3)
    sums = net.MatMulInteger(x, np.ones((4, 2), u8), zero, net.constant(u8(7), "b"), name="fc")
    y = net.Mul(net.Cast(sums, to=1), net.Mul(scale, net.constant(f32(0.25), "a")))
    found = operations(cli, net, y, tmp_path)["fc"]
    assert (found["scales"], found["zero_points"], set(found["undecoded"])) == ({"a": 0.25}, {"b": 7}, {scale, zero})


def test_packed_zero_points_are_unpacked(cli, tmp_path):
    net, attributes = Net(), {"K": 32, "N": 1, "block_size": 16, "domain": "com.microsoft"}
    operands = np.ones((1, 2, 8), u8), np.ones(2, f32), net.constant(np.array([0x21], u8), "z")
    y = net.MatMulNBits(net.input("x", [1, 32]), *operands, name="fc", **attributes)
    assert operations(cli, net, y, tmp_path)["fc"]["zero_points"] == {"z": [[1, 2]]}


def test_a_float_model_has_none(cli, tmp_path):
    onnx.save(mlp(4, 2), tmp_path / "m.onnx")
    assert json.loads(cli("ops", tmp_path / "m.onnx").stdout) == {"operations": [], "layers": []}
