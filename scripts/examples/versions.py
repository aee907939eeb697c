"""Two versions of a dense digit classifier, in numbered folders as Triton keeps them."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from .common import export, fit, report, save
from .resnet import load_images


def build(out: Path) -> None:
    images, held_out, labels, held_out_labels = load_images()
    linear = nn.Sequential(nn.Flatten(), nn.Linear(256, 10))
    perceptron = nn.Sequential(nn.Flatten(), nn.Linear(256, 48), nn.ReLU(), nn.Linear(48, 10))
    for version, model, form in [("1", linear, "A linear model"), ("2", perceptron, "A two-layer perceptron")]:
        train(model, torch.from_numpy(images), torch.from_numpy(labels))
        exported = export(model, (torch.zeros(2, 1, 16, 16),), {"image": {0: "batch"}}, {"logits": {0: "batch"}})
        path = out / "digit_dense" / version / "model.onnx"
        session = save(exported, path, f"{form} that classifies 16x16 handwritten digits.")
        report(path, session.run(None, {"image": held_out})[0], held_out_labels)


def train(model: nn.Module, images: Tensor, labels: Tensor) -> None:
    def loss(batch: Tensor) -> Tensor:
        return functional.cross_entropy(model(images[batch]), labels[batch])

    fit(model, loss, count=len(images), epochs=30, rate=1e-2)
