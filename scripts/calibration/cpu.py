"""Times the calibration graphs in ONNX Runtime on this CPU, with random weights."""

import csv
import functools
import os
import tempfile
import timeit
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from calibration.rows import HERE, analysis
from onnxruntime import quantization

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.io.export import write_model
from autodoc_gen.graph.stored import Stored
from autodoc_gen.runtime.session import open_session

IMAGES = ("1x3x224x224",)
RUNS = {
    "resnet18": ("resnet", IMAGES),
    "resnet50": ("resnet", IMAGES),
    "vgg16": ("vgg", IMAGES),
    "mobilenetv2": ("mobilenet", IMAGES),
    "squeezenet1.1": ("squeezenet", IMAGES),
    "densenet121": ("densenet", IMAGES),
    "minilm-l6": ("minilm", ("1x8", "1x32", "1x128", "8x128", "1x384")),
    "bert-base": ("bert", ("1x8", "1x128", "1x384")),
}
ALSO_INT8 = ("resnet18", "resnet50", "squeezenet1.1", "minilm-l6", "bert-base")


def _random(tensor: Stored) -> np.ndarray:
    values = np.random.default_rng(0).random(tensor.shape, "float32") / max(tensor.size // max(tensor.shape[0], 1), 1)
    return values.astype(dtypes.to_numpy(tensor.dtype))


def _int8(path: Path, feeds: dict[str, np.ndarray], image: bool) -> Path:
    class Once(quantization.CalibrationDataReader):
        batches = iter([feeds])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    target = path.with_name("int8.onnx")
    if image:
        quantization.quant_pre_process(path, target, skip_symbolic_shape=True)
        quantization.quantize_static(onnx.load(target), target, Once(), activation_type=quantization.QuantType.QUInt8)
    else:
        quantization.quantize_dynamic(onnx.load(path), target)
    return target


def time_cpu(graphs: Path) -> None:
    rows = [["model", "model_family", "input_shape", "device", "precision", "latency_ms"]]
    for name, (family, shapes) in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            loaded = analysis(graphs / f"{name}.onnx", shapes[0])
            model, path = loaded.model, Path(folder, "fp32.onnx")
            absent = {t: functools.partial(_random, t) for t in model.stored.values() if not t.available}
            write_model(model, path, replace=absent)
            calls = {}
            for shape in shapes:
                bound = analysis(graphs / f"{name}.onnx", shape).binding
                facts = {port: bound.fact(port) for port in model.graph.inputs}
                calls[shape] = {port: np.ones(f.dims, dtypes.to_numpy(f.dtype)) for port, f in facts.items()}
            files = {"fp32": path}
            if name in ALSO_INT8:
                files["int8"] = _int8(path, calls[shapes[0]], shapes[0] in IMAGES)
            for precision, file in files.items():
                session = open_session(file, "default", spin=True)
                for shape, feeds in calls.items():
                    seconds = np.median(
                        timeit.repeat(functools.partial(session.run, None, feeds), number=1, repeat=12)[3:]
                    )
                    rows.append([name, family, shape, "cpu", precision, f"{1e3 * seconds:.4g}"])
                    print(*rows[-1], flush=True)
    with (HERE / "cpu.csv").open("w", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(rows)
