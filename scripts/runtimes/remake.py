"""Remakes the tables in autodoc_gen/compatibility/tables by loading single operators in the real runtimes.

    python scripts/runtimes/remake.py --work DIR --web DIR cpu wasm webgpu qnn openvino
    python scripts/runtimes/remake.py --work DIR --cuda-kernels FILE cuda
    python scripts/runtimes/remake.py --work DIR --python OLDEST ... --python NEWEST releases

docs/architecture.md says what to install. Answers are kept in --work, so a second run asks only what is new.
"""

import argparse
import hashlib
import json
import subprocess
import tempfile
from collections import defaultdict
from importlib import metadata
from pathlib import Path

import kernels
import onnx
import onnxruntime
from loading import Loader
from onnx import ModelProto, helper
from probes import CODES, TYPES, Probe, opset_ranges, probes
from rows import LAST, Support, key_of, rows_of, write
from seeds import ML, MS, model_of

_PACKAGES = {"webgpu": "onnxruntime-ep-webgpu", "qnn": "onnxruntime-qnn", "openvino": "openvino"}
_EARLY_OPSET = 13
_FIRST_IR_VERSION = 7
"""Every release takes it, and none holds a model's operators or types against it."""


class Asker:
    """One runtime's answers, which are kept in a file as they come."""

    def __init__(self, runtime: str, place: Path, log: Path) -> None:
        self._loader = Loader(runtime, place)
        self._log = log
        self._known = dict(map(json.loads, log.read_text().splitlines())) if log.exists() else {}

    def refusal(self, model: bytes) -> str:
        """Why the runtime does not take the whole model, or nothing if it does."""
        digest = hashlib.sha256(model).hexdigest()
        if digest not in self._known:
            self._known[digest] = self._loader.refusal(model)
            with self._log.open("a") as file:
                print(json.dumps([digest, self._known[digest]]), file=file)
        return self._known[digest]

    def takes(self, probe: Probe) -> bool:
        """Whether it takes any model of a probe."""
        return not all(map(self.refusal, probe.models))


def probed(questions: list[Probe], asker: Asker, start: Support) -> Support:
    """`start`, with the runtime's own answer wherever it was asked."""
    support: Support = defaultdict(dict, {key: {k: set(v) for k, v in ranges.items()} for key, ranges in start.items()})
    for probe in questions:
        signatures = support[probe.key].setdefault(probe.opsets, set())
        if asker.takes(probe):
            signatures.add(probe.signature)
        else:
            signatures.discard(probe.signature)
    for key in {probe.key for probe in questions}:
        asked = dict(support[key])
        for opsets in set(opset_ranges(key)) - set(asked):  # no seed fits this version, so it is like the nearest
            support[key][opsets] = asked[min(asked, key=lambda other: abs(other[0] - opsets[0]))]
    return support


def with_expanded(cuda: Support, cpu: Support, questions: list[Probe]) -> Support:
    """CUDA's kernels, and the operators without any kernel that ONNX Runtime expands into nodes that CUDA takes."""
    support = defaultdict(dict, cuda)
    for probe in questions:
        has_kernel = any(probe.opsets in table.get(probe.key, ()) for table in (cuda, cpu))
        if has_kernel or probe.signature != ("float32",):
            continue
        if all(key in cuda or key == "Constant" for key in _expansion(probe.models[0])):
            support[probe.key] = support[probe.key] | {probe.opsets: {("float32",), ("float16",)}}
    return support


def _expansion(model: bytes) -> set[str]:
    """The operators that ONNX Runtime runs for a model. They are the model's own if it cannot be loaded."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/model.onnx"
        try:
            onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except (kernels.state.Fail, kernels.state.NotImplemented, kernels.state.InvalidGraph):
            return {"none"}
        return {key_of(node.domain, node.op_type) for node in onnx.load(options.optimized_model_filepath).graph.node}


def _bare(node: onnx.NodeProto, ir_version: int = _FIRST_IR_VERSION, opset: int = 13, ml_opset: int = 1) -> bytes:
    model = model_of([node], {"x": onnx.numpy_helper.to_array(helper.make_tensor("x", 1, [1], [0]))}, {}, 13)
    model.ir_version = ir_version
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*entry) for entry in (("", opset), (ML, ml_opset), (MS, 1)))
    return model.SerializeToString()


def limits_of(asker: Asker) -> dict[str, int]:
    """The highest IR version and opsets that a release of ONNX Runtime loads."""
    identity = helper.make_node("Identity", ["x"], ["y"])
    return {
        name: max(value for value in range(1, 40) if not asker.refusal(_bare(identity, **{name: value})))
        for name in ("ir_version", "opset", "ml_opset")
    }


def _for_old_releases(probe: Probe) -> Probe:
    """The same probe, with no version that is later than its own operator needs."""
    models = [ModelProto.FromString(model) for model in probe.models]
    for model in models:
        model.ir_version = _FIRST_IR_VERSION
        for entry in model.opset_import:
            if ":" in probe.key and not entry.domain:
                entry.version = _EARLY_OPSET
    return Probe(probe.key, probe.opsets, probe.signature, [model.SerializeToString() for model in models])


def write_releases(questions: list[Probe], cpu: Support, pythons: list[Path], work: Path) -> None:
    """Each release's limits, and the kernels that came later than their opset did."""
    waiting = [_for_old_releases(probe) for probe in questions if probe.signature in cpu[probe.key][probe.opsets]]
    unseeded = {key for key in cpu if key.startswith(f"{MS}:")} - {probe.key for probe in questions}
    releases: dict[str, dict[str, int]] = {}
    added = defaultdict(list)
    for python in pythons:
        command = [str(python), "-c", "import onnxruntime; print(onnxruntime.__version__)"]
        version = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
        asker = Asker("release", python, work / f"release-{version}.jsonl")
        release = version.rpartition(".")[0]
        limits = limits_of(asker)
        before = list(releases.values())[-1] if releases else None
        new: Support = defaultdict(lambda: defaultdict(set))
        refused = []
        for probe in waiting:
            limit = "ml_opset" if probe.key.startswith(ML) else "opset"
            if probe.opsets[0] > limits[limit] or not asker.takes(probe):
                refused.append(probe)
            elif before and probe.opsets[0] <= before[limit]:
                new[probe.key][probe.opsets].add(probe.signature)
        waiting = refused
        for key in sorted(unseeded):
            node = helper.make_node(key.partition(":")[2], ["x"], ["y"], domain=MS)
            if "registered" not in asker.refusal(_bare(node)):
                unseeded.remove(key)
                if before:
                    new[key][1, LAST].add(())
        for key, ranges in new.items():
            added[key] += [[release, *row] for row in rows_of(ranges)]
        releases[release] = limits
    write("releases", {"releases": releases}, added)


def main() -> None:
    """Remake the tables that are named."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=["cpu", "cuda", "wasm", *_PACKAGES, "releases"])
    parser.add_argument("--work", type=Path, required=True, help="a folder for the runtimes' answers")
    parser.add_argument("--web", type=Path, default=Path(), help="a folder where onnxruntime-web is installed")
    parser.add_argument("--cuda-kernels", type=Path, help="as JSON, in place of those of the installed GPU wheel")
    parser.add_argument("--python", type=Path, action="append", default=[], help="has a release, oldest first")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    def asker_of(runtime: str) -> Asker:
        return Asker(runtime, args.web, args.work / f"{runtime}.jsonl")

    questions = list(probes())
    cpu_kernels = kernels.listed(kernels.installed_kernels(), "CPUExecutionProvider")
    cpu = probed(questions, asker_of("cpu"), cpu_kernels)
    engine = {"version": onnxruntime.__version__, **limits_of(asker_of("cpu"))}
    asked_types = {"types": " ".join(dict.fromkeys([*TYPES, *CODES]))}
    for name in args.tables:
        if name == "releases":
            write_releases(questions, cpu, args.python, args.work)
            continue
        if name == "cpu":
            head = engine
            support = cpu
        elif name == "cuda":
            listing = json.loads(args.cuda_kernels.read_text()) if args.cuda_kernels else kernels.installed_kernels()
            cuda = kernels.listed(listing, "CUDAExecutionProvider")
            if not cuda:
                parser.error("there are no CUDA kernels: install onnxruntime-gpu, or give --cuda-kernels")
            head = engine
            support = with_expanded(cuda, cpu_kernels, questions)
        elif name == "wasm":
            package = json.loads((args.web / "node_modules/onnxruntime-web/package.json").read_text())
            head = {"version": package["version"], **limits_of(asker_of(name))}
            support = probed(questions, asker_of(name), cpu_kernels)
        else:
            head = {"version": metadata.version(_PACKAGES[name]), **asked_types}
            support = probed(questions, asker_of(name), {})
        write(name, head, {key: rows_of(ranges) for key, ranges in support.items()})


if __name__ == "__main__":
    main()
