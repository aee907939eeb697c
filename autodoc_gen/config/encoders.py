"""Finds the encoders that lie beside a part which reads their results."""

from pathlib import Path, PurePath

from autodoc_gen.config.folder import MODEL_ENDINGS, SIDECAR_ENDINGS, Folder
from autodoc_gen.config.layouts import Place, is_encoder, place_of
from autodoc_gen.config.options import Encoder
from autodoc_gen.config.sidecar import Sidecar, read_sidecar
from autodoc_gen.errors import AutodocError


def encoders_beside(model: Path) -> tuple[Encoder, ...]:
    """One for each part, since its variants have the same shapes. A model that is no later part has none."""
    own = _place(model.absolute())
    if not own.part or is_encoder(own.part):
        return ()
    by_part: dict[str, Encoder] = {}
    for folder in _folders(model, own.part):
        files = sorted(folder.ending_in(MODEL_ENDINGS), key=lambda each: len(each.name))
        for path in (*files, *(sidecar.with_suffix(".onnx") for sidecar in folder.ending_in(SIDECAR_ENDINGS))):
            place = _place(path)
            if place.name != own.name or not place.part or not is_encoder(place.part) or place.part in by_part:
                continue
            sidecar = _sidecar(path, folder)
            source = None if path in files else sidecar.source
            if source or path in files:
                by_part[place.part] = Encoder(
                    part=place.part, file=path, source=source, dims=sidecar.dims, input_shapes=sidecar.input_shapes
                )
    return tuple(by_part.values())


def _place(model: Path) -> Place:
    """By the names of the file and its folder alone."""
    return place_of(PurePath("entry", model.parent.name, model.name))


def _folders(model: Path, part: str) -> list[Folder]:
    """Its own, or those of the encoders where each part has a folder."""
    own = model.absolute().parent
    if own.name != part or place_of(PurePath(model.name)).part:
        return [Folder.around(model)]
    return [Folder.around(own.with_name(name) / model.name) for name in Folder.around(own).names if is_encoder(name)]


def _sidecar(encoder: Path, folder: Folder) -> Sidecar:
    try:
        return read_sidecar(encoder, folder)
    except AutodocError:  # the encoder's own page says what is wrong with it
        return Sidecar()
