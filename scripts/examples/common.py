"""Splitting, training, exporting and scoring, shared by the example models."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

SEED = 0
OPSET = 20

Axes = dict[str, dict[int, str]]


def split(examples: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Hold out a fifth of each class: training examples, held-out examples, then the labels of both."""
    return train_test_split(examples, labels.astype("int64"), test_size=0.2, stratify=labels, random_state=SEED)


def fit(model: nn.Module, loss: Callable[[Tensor], Tensor], *, count: int, epochs: int, rate: float) -> None:
    """Minimise `loss`, a function of a batch of indices below `count`, and leave the model in eval mode."""
    batches = [batch for _ in range(epochs) for batch in torch.randperm(count).split(32)]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=len(batches))
    model.train()
    for batch in batches:
        optimizer.zero_grad()
        loss(batch).backward()
        optimizer.step()
        schedule.step()
    model.eval()


def export(model: nn.Module, example: tuple[Tensor, ...], inputs: Axes, outputs: Axes) -> onnx.ModelProto:
    """Export with the TorchScript exporter, which names each node after the module that it came from."""
    buffer = io.BytesIO()
    torch.onnx.export(
        model,
        example,
        buffer,
        dynamo=False,
        opset_version=OPSET,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=inputs | outputs,
    )
    exported = onnx.load_from_string(buffer.getvalue())
    name_weights(exported.graph)
    return exported


def name_weights(graph: onnx.GraphProto) -> None:
    """Rename the weights that the exporter folded, such as `onnx::Conv_85`, after their module."""
    anonymous = {tensor.name: tensor for tensor in graph.initializer if tensor.name.startswith("onnx::")}
    for node in graph.node:
        module = ".".join(node.name.split("/")[1:-1])
        for position, name in enumerate(node.input):
            if tensor := anonymous.get(name):
                if tensor.name == name:
                    tensor.name = f"{module}.{'bias' if position == 2 else 'weight'}"
                node.input[position] = tensor.name


def save(model: onnx.ModelProto, path: Path, doc_string: str) -> onnxruntime.InferenceSession:
    """Check and write a model, and open the written file in ONNX Runtime."""
    model.doc_string = doc_string
    model.graph.name = path.stem
    # The quantizers import every domain that they know of, used or not.
    domains = {node.domain for node in model.graph.node}
    used = [opset for opset in model.opset_import if opset.domain in domains]
    del model.opset_import[:]
    model.opset_import.extend(used)
    onnx.checker.check_model(model, full_check=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def report(path: Path, scores: np.ndarray, labels: np.ndarray) -> None:
    correct = scores.argmax(-1) == labels
    print(f"{path.name}: {path.stat().st_size:,} bytes, {correct.sum()}/{correct.size} held-out correct")
