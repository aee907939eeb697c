"""Where a model's external data may be read from."""

from pathlib import Path, PurePosixPath, PureWindowsPath

from autodoc_gen.errors import AutodocError


def locate(model: Path, location: str) -> Path:
    """The file that `location` names beside `model`, which need not exist.

    It must lie in the model's folder. A symbolic link may also lead beside the model's own resolved file,
    which is how the Hugging Face cache is laid out.
    """
    remedy = "Save the model with its data file in the same folder."
    windows = PureWindowsPath(location)
    if not location or "\0" in location:
        raise AutodocError(f"a weight names no usable external data file. {remedy}")
    # The name alone is shown, since the folders on the way to it are the author's.
    name = windows.name.partition("?")[0]
    is_home_or_url = location.startswith("~/") or ":/" in location
    if windows.drive or windows.root or is_home_or_url:
        raise AutodocError(f"its external data '{name}' has an absolute path, which is never read. {remedy}")
    if ".." in windows.parts:
        raise AutodocError(f"its external data '{name}' lies outside the model's folder. {remedy}")
    try:
        target = (model.parent / PurePosixPath(*windows.parts)).resolve()
    except (OSError, RuntimeError) as error:
        raise AutodocError(f"its external data '{location}' cannot be reached. {remedy}") from error
    if not target.is_relative_to(model.parent.resolve()) and target.parent != model.resolve().parent:
        raise AutodocError(f"its external data '{location}' is a link that leads outside the model's folder. {remedy}")
    return target
