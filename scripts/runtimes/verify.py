"""Holds the verdicts to the real runtimes on single operators with unusual attributes, and lists each disagreement.

    python scripts/runtimes/verify.py --work DIR --web DIR cpu wasm webgpu qnn openvino

A table only says that some form of an operator is taken. What this lists belongs under `limits` in runtimes.json.
It needs this package installed beside the runtimes.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from onnx import ModelProto
from probes import in_opset
from remake import Asker
from seeds import one, standard_cases

from autodoc_gen.config.options import Options
from autodoc_gen.errors import AutodocError
from autodoc_gen.pipeline.analysis import Analysis

_USUAL_OPSET = 21
_NO_WORK = ("QuantizeLinear", "DequantizeLinear", "Dropout", "Identity", "EyeLike", "Size")
"""Alone in a model, these are conversions at its ends, or plumbing, which no verdict counts."""
_EQUATIONS = """ij,jk->ik ij,kj->ik bij,bjk->bik bhid,bhjd->bhij bhij,bhjd->bhid bihd,bjhd->bhij bhij,bjhd->bihd
    bid,bjd->bij bsd,dh->bsh bsd,dhk->bshk bqc,bchw->bqhw bhwc,hkc->bhwk bhwc,wkc->bhwk i,j->ij bi,bi->b"""


def _ones(*shape: int) -> np.ndarray:
    return np.ones(shape, np.float32)


def _variations() -> Iterator[tuple[str, ModelProto]]:
    """Forms that real models have and onnx's cases lack."""
    for equation in _EQUATIONS.split():
        operands = [_ones(*[4] * len(term)) for term in equation.partition("->")[0].split(",")]
        yield f"einsum {equation}", one("Einsum", operands, (0, 1), equation=equation)
    for axes in (1, 2, 3):
        x = _ones(1, 4, *[8] * axes)
        window = [3] * axes
        for op, group, dilation in product(("Conv", "ConvTranspose"), (1, 2, 4), (1, 2)):
            model = one(op, [x, _ones(4, 4 // group, *window)], group=group, dilations=[dilation] * axes)
            yield f"{op} {axes}d group {group} dilation {dilation}", model
        for op in ("MaxPool", "AveragePool"):
            yield f"{op} {axes}d", one(op, [x], kernel_shape=window)
        yield f"GlobalAveragePool {axes}d", one("GlobalAveragePool", [x])
        yield f"InstanceNormalization {axes}d", one("InstanceNormalization", [x, _ones(4), _ones(4)])
        for mode in ("nearest", "linear"):
            yield f"Resize {axes}d {mode}", one("Resize", [x, None, np.float32([1, 1, *[2] * axes])], mode=mode)
        for mode in ("constant", "reflect", "edge", "wrap"):
            yield f"Pad {axes}d {mode}", one("Pad", [x, np.int64([0, 0, *[1] * axes] * 2)], mode=mode)
    for op, axes in product(("Transpose", "Relu", "Softmax"), (5, 6)):
        yield f"{op} of {axes} axes", one(op, [_ones(*[2] * axes)])


def main() -> None:
    """Print the disagreements, and each runtime's score."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runtimes", nargs="+", choices=["cpu", "wasm", "webgpu", "qnn", "openvino"])
    parser.add_argument("--work", type=Path, required=True, help="a folder for the runtimes' answers")
    parser.add_argument("--web", type=Path, default=Path(), help="a folder where onnxruntime-web is installed")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    cases = {name: in_opset(model, "", _USUAL_OPSET) or model for name, model in standard_cases().items()}
    askers = {name: Asker(name, args.web, args.work / f"{name}.jsonl") for name in args.runtimes}
    tallies = {name: Counter[str]() for name in askers}
    for case, model in (cases | dict(_variations())).items():
        try:
            verdicts = Analysis(model, Options()).runtimes
        except AutodocError as error:
            print(f"{case}: {error}")
            continue
        if model.graph.node[0].op_type in _NO_WORK:
            continue
        for name, asker in askers.items():
            refusal = " ".join(asker.refusal(model.SerializeToString()).split())
            said = verdicts[name].verdict
            if said == "unknown":
                tallies[name]["unknown"] += 1
            elif (said == "yes") == (not refusal):
                tallies[name]["right"] += 1
            else:
                tallies[name]["false yes" if refusal else "false no"] += 1
                print(f"{name} {case}: said {said}, {refusal[-100:] or verdicts[name].reasons}")
    for name, tally in tallies.items():
        print(name, dict(tally))


if __name__ == "__main__":
    main()
