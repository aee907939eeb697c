"""An autoencoder of handwritten digits, exported as two parts."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from .common import export, fit, save
from .resnet import load_images

CODE_SIZE = 12


def build(out: Path) -> None:
    images, held_out, _, _ = load_images()
    training = torch.from_numpy(images)
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, CODE_SIZE))
    decoder = nn.Sequential(
        nn.Linear(CODE_SIZE, 64), nn.ReLU(), nn.Linear(64, 256), nn.Sigmoid(), nn.Unflatten(1, (1, 16, 16))
    )
    whole = nn.Sequential(encoder, decoder)

    def loss(batch: Tensor) -> Tensor:
        return functional.mse_loss(whole(training[batch]), training[batch])

    fit(whole, loss, count=len(images), epochs=60, rate=1e-2)

    folder = out / "digit_autoencoder"
    batched = {0: "batch"}
    exported = export(encoder, (torch.zeros(2, 1, 16, 16),), {"image": batched}, {"code": batched})
    encoding = save(exported, folder / "encoder.onnx", "Compresses a 16x16 handwritten digit to twelve numbers.")
    exported = export(decoder, (torch.zeros(2, CODE_SIZE),), {"code": batched}, {"restored": batched})
    decoding = save(exported, folder / "decoder.onnx", "Draws a 16x16 handwritten digit from twelve numbers.")

    (code,) = encoding.run(None, {"image": held_out})
    (restored,) = decoding.run(None, {"code": code})
    print(f"{folder.name}: held-out mean squared error {((restored - held_out) ** 2).mean():.4f}")
