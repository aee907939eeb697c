"""The package's one logger. No control character passes it."""

import logging

from autodoc_gen.system.terminal import inert_line


def _make_inert(record: logging.LogRecord) -> bool:
    record.msg = inert_line(record.getMessage())
    record.args = ()
    return True


log = logging.getLogger("mkdocs.plugins.onnx_autodoc")  # only a logger under mkdocs counts for --strict
log.addFilter(_make_inert)
