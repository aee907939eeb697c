import csv
import functools

import numpy as np

from autodoc_gen.config.options import Options
from autodoc_gen.devices.table import built_in
from autodoc_gen.hardware.estimate import estimate
from autodoc_gen.pipeline.analysis import Analysis


def test_estimates_agree_with_published_latencies(shared):
    @functools.cache
    def workload(model, shape):
        batch, length = map(int, shape.split("x")[:2])
        options = Options(batch_size=batch, shared_dims={"sequence": length, "sequence_length": length})
        return Analysis(shared / f"hardware/graphs/{model}.onnx", options).workload

    factors, inside = [], []
    with (shared / "hardware/measured.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            found = estimate(
                workload(row["model"], row["input_shape"]), built_in()[row["device"]], row["precision"], {}
            )
            measured, (low, high) = float(row["latency_ms"]), found.latency_range_ms
            factors.append(max(found.estimated_latency_ms / measured, measured / found.estimated_latency_ms))
            inside.append(low <= measured <= high <= 4 * low)
    assert np.median(factors) <= 1.35
    assert np.quantile(factors, 0.9) <= 2
    assert np.mean(inside) >= 0.8
