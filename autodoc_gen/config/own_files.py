"""The user's files that go with a model, none of which an output may replace."""

import re
from pathlib import Path

from autodoc_gen.config.class_names import names_file
from autodoc_gen.config.folder import PROSE_ENDINGS, SIDECAR_ENDINGS, Folder
from autodoc_gen.config.measurement_file import measurement_file
from autodoc_gen.config.sidecar import path_from, read_sidecar
from autodoc_gen.config.text_files import skim_text
from autodoc_gen.config.written.folders import describing_files
from autodoc_gen.config.written.readme import README
from autodoc_gen.errors import AutodocError

_USUAL_DATA_ENDINGS = (".data", "_data")
_FILE_NAME = re.compile(r"""[^\s"',:{}\[\]#]+\.\w+""")


def own_files(model: Path, *, with_baseline: bool = True, with_readme: bool = True) -> list[Path]:
    """A model with its sidecar, its prose, its configs and the files that the sidecar names, used now or not."""
    folder = Folder.around(model)
    sidecars = [path for path in folder.beside(model, SIDECAR_ENDINGS) if path.is_file()]
    # The model itself names its data files, but a damaged one cannot be asked.
    data = [model.parent / f"{model.name}{ending}" for ending in _USUAL_DATA_ENDINGS]
    measurements = [measurement_file(model)] if model.name else []
    try:
        sidecar = read_sidecar(model, folder)
        names = [sidecar.inputs, sidecar.samples, names_file(sidecar.class_names)]
        if with_baseline:
            names.append(sidecar.budgets.baseline)
    except AutodocError:  # the mistake is reported when it is used; until it is mended, spare all that it mentions
        names = [name for path in sidecars for name in _FILE_NAME.findall(skim_text(path))]
    named = [path for name in names if (path := path_from(model.parent, name))]
    written = [path for path in describing_files(model) if with_readme or path.name.lower() != README.lower()]
    return [model, *data, *measurements, *written, *sidecars, *folder.beside(model, PROSE_ENDINGS), *named]
