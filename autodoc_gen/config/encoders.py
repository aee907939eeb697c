"""Finds the encoders that lie beside a part which reads their results."""

from pathlib import Path, PurePath

from autodoc_gen.config.folder import MODEL_ENDINGS, SIDECAR_ENDINGS, Folder
from autodoc_gen.config.layouts import place_of
from autodoc_gen.config.options import Encoder
from autodoc_gen.config.sidecar import Sidecar, read_sidecar
from autodoc_gen.errors import AutodocError


def encoders_beside(model: Path) -> tuple[Encoder, ...]:
    """One for each part, since its variants have the same shapes. A model that is no later part has none."""
    own = place_of(PurePath(model.name))
    if not own.part or _is_encoder(own.part):
        return ()
    folder = Folder.around(model)
    files = sorted(folder.ending_in(MODEL_ENDINGS), key=lambda each: len(each.name))
    by_part: dict[str, Encoder] = {}
    for path in (*files, *(sidecar.with_suffix(".onnx") for sidecar in folder.ending_in(SIDECAR_ENDINGS))):
        place = place_of(PurePath(path.name))
        if place.name == own.name and place.part and _is_encoder(place.part) and place.part not in by_part:
            sidecar = _sidecar(path, folder)
            source = None if path in files else sidecar.source
            if source or path in files:
                by_part[place.part] = Encoder(
                    file=path, source=source, dims=sidecar.dims, input_shapes=sidecar.input_shapes
                )
    return tuple(by_part.values())


def _sidecar(encoder: Path, folder: Folder) -> Sidecar:
    try:
        return read_sidecar(encoder, folder)
    except AutodocError:  # the encoder's own page says what is wrong with it
        return Sidecar()


def _is_encoder(part: str) -> bool:
    return "encoder" in part.lower() and "decoder" not in part.lower()
