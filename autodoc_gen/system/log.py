"""The package's one logger."""

import logging

log = logging.getLogger("mkdocs.plugins.onnx_autodoc")  # only a logger under mkdocs counts for --strict
