"""Asks a real runtime whether it takes a model. Models are loaded, never run, in a child that may crash or hang."""

import multiprocessing
import os
import subprocess
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

os.environ.update(ORT_DISABLE_TELEMETRY="1", ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER="1")

_SECONDS = 20
_SNAPDRAGON_X_ELITE = "60"
_CPU = "CPUExecutionProvider"
_WASM = """
import * as ort from 'onnxruntime-web';
import readline from 'readline';
ort.env.wasm.numThreads = 1;
for await (const line of readline.createInterface({input: process.stdin})) {
  const answer = await ort.InferenceSession.create(Buffer.from(line, 'hex'))
    .then(session => session.release().then(() => 'yes'), error => JSON.stringify(String(error.message ?? error)));
  console.log('answer ' + answer);
}
"""
_RELEASE = """
import sys, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for line in sys.stdin:
    try:
        onnxruntime.InferenceSession(bytes.fromhex(line), options, providers=["CPUExecutionProvider"])
        print("answer yes", flush=True)
    except Exception as error:
        print("answer", repr(error), flush=True)
"""

Load = Callable[[bytes], object]
"""Raises unless the runtime takes the whole model."""


def _cpu() -> Load:
    ort = import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return lambda model: ort.InferenceSession(model, options, providers=[_CPU])


def _plugin(package: str, provider: str) -> Load:
    ort = import_module("onnxruntime")
    plugin = import_module(package)
    ort.register_execution_provider_library(provider, plugin.get_library_path())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == provider][:1]
    settings = {}
    if package == "onnxruntime_qnn":
        settings = {"backend_path": plugin.get_qnn_htp_path(), "soc_model": _SNAPDRAGON_X_ELITE}

    def load(model: bytes) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_provider_for_devices(devices, settings)
        parts = ort.InferenceSession(model, options, enable_fallback=False).get_provider_graph_assignment_info()
        left = [node.op_type for part in parts if part.ep_name == _CPU for node in part.get_nodes()]
        if left:
            raise RuntimeError(f"left to the CPU: {left}")

    return load


def _openvino() -> Load:
    core = import_module("openvino").Core()
    return lambda model: core.compile_model(core.read_model(model), "CPU", {"INFERENCE_NUM_THREADS": 1})


def _piped(command: list[str], folder: Path | None = None) -> Load:
    """A runtime in another program, which reads a model a line and prints an answer for each."""
    program = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def load(model: bytes) -> None:
        print(model.hex(), file=program.stdin, flush=True)
        answer = next((line for line in program.stdout or () if line.startswith("answer ")), None)
        if answer is None:
            raise SystemExit  # the program has crashed, so the parent starts again
        if answer != "answer yes\n":
            raise RuntimeError(answer)

    return load


def _serve(runtime: str, place: Path, pipe: Connection) -> None:
    for stream in (1, 2):  # the runtimes' own logs run to hundreds of megabytes
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    loaders = {
        "cpu": _cpu,
        "wasm": lambda: _piped(["node", "--input-type=module", "-e", _WASM], place),
        "release": lambda: _piped([str(place), "-c", _RELEASE]),
        "webgpu": lambda: _plugin("onnxruntime_ep_webgpu", "WebGpuExecutionProvider"),
        "qnn": lambda: _plugin("onnxruntime_qnn", "QNNExecutionProvider"),
        "openvino": _openvino,
    }
    load = loaders[runtime]()
    while True:
        model = pipe.recv_bytes()
        try:
            load(model)
        except Exception as error:  # noqa: BLE001 (each runtime has errors of its own, and any is a refusal)
            pipe.send(str(error) or repr(error))
        else:
            pipe.send("")


class Loader:
    """One runtime in a child process, which is started again after a crash.

    `place` is the folder of onnxruntime-web for `wasm`, and the Python that has an older ONNX Runtime for `release`.
    """

    def __init__(self, runtime: str, place: Path) -> None:
        self._runtime = runtime
        self._place = place
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._child = multiprocessing.Process(target=_serve, args=(self._runtime, self._place, theirs), daemon=True)
        self._child.start()
        theirs.close()

    def refusal(self, model: bytes) -> str:
        """Why the runtime does not take the whole model, or nothing if it does."""
        self._pipe.send_bytes(model)
        cause = "it hangs"
        if self._pipe.poll(_SECONDS):
            try:
                return str(self._pipe.recv())
            except (EOFError, ConnectionResetError):
                cause = "it crashes"
        self._child.kill()
        self._start()
        return cause
