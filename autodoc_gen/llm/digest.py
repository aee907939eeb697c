"""The few facts that are sent to an LLM. No weight, path, name or metadata of the model is among them."""

import re

from autodoc_gen.report import units
from autodoc_gen.report.report import Report


def digest(report: Report) -> str:
    compute, memory, quantization = report.flop_counts, report.memory_estimates, report.quantization
    least = "" if compute.complete else "at least "
    shapes = dict.fromkeys(units.shape(shape) for shape in report.assumptions.input_shapes.values())
    bits = re.search(r"\d+", report.precision or "")
    facts = {
        "What it is": report.description if report.architecture_type != "other" else "a graph of no common kind",
        "Input shapes": ", ".join(list(shapes)[:4]),
        "Parameters": f"{units.count(report.param_counts.total)} ({report.param_counts.total})",
        "Weight type": report.precision and bits and f"{report.precision} ({bits[0]}-bit)",
        "Quantization": quantization.scheme,
        "Weights quantized": quantization.quantized_weight_share and units.percent(quantization.quantized_weight_share),
        "File size": units.size(report.metadata.total_bytes),
        "MACs for one call": least + units.count(compute.macs),
        "FLOPs for one call": least + units.count(compute.total),
        "Peak activation memory": "at least " * (not memory.peak_complete) + units.size(memory.peak_activation_bytes),
        "KV cache for each token": memory.kv_cache_bytes_per_token and units.size(memory.kv_cache_bytes_per_token),
        "Risk signals": "; ".join(f"{signal.title} ({signal.severity})" for signal in report.risk_signals) or "none",
    }
    for estimate in report.hardware_comparison[:4] + report.hardware_comparison[4:][-1:]:
        cause = f"limited by {estimate.bottleneck.replace('_', ' ')}"
        latency = units.duration(estimate.estimated_latency_ms)
        runs = f"{least or 'about '}{latency} at batch {estimate.batch_size}, {cause}"
        facts[f"Estimate on {estimate.device_name}"] = "does not fit" if estimate.fits_in_vram is False else runs
    return "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
