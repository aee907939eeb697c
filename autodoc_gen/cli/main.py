"""The command group, and how errors become exit statuses."""

import atexit
import errno
import gc
import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from autodoc_gen.cli.benchmark import benchmark
from autodoc_gen.cli.check import check
from autodoc_gen.cli.compare import compare
from autodoc_gen.cli.generate import generate
from autodoc_gen.cli.graph import graph
from autodoc_gen.cli.init import init
from autodoc_gen.cli.inspect import inspect
from autodoc_gen.cli.ops import ops
from autodoc_gen.cli.quantize import quantize
from autodoc_gen.cli.simulate import simulate
from autodoc_gen.errors import AutodocError, did_you_mean
from autodoc_gen.system.terminal import inert_lines


class BadInput(click.ClickException):
    """An error that click prints without a traceback."""

    exit_code = 2


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Turn what is not our own bug into a message, and keep control characters out of it and of click's own."""
    try:
        yield
    except AutodocError as error:
        raise BadInput(inert_lines(str(error))) from error
    except MemoryError as error:
        raise BadInput("this machine ran out of memory. Close other programs, or give fewer samples.") from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.ENOMEM):
            raise
        raise BadInput(f"{error.strerror}. Free some, and try again.") from error
    except click.UsageError as error:
        message = error.format_message()
        if inert_lines(message) == message:
            raise
        raise click.UsageError(inert_lines(message), error.ctx) from error


class Commands(click.Group):
    """The group of commands, through which every error passes on its way to the terminal."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_errors():
            return super().parse_args(ctx, self._with_command(args))

    def _with_command(self, args: list[str]) -> list[str]:
        """`inspect` may be left out."""
        if not args or args[0] in (*self.commands, "-h", "--help", "--version"):
            return args
        first = args[0]
        hint = did_you_mean(first, self.commands)
        is_mistyped_command = hint and first.isalpha() and not Path(first).exists()
        if is_mistyped_command:
            raise AutodocError(f"there is no command or file '{first}'.{hint}")
        return ["inspect", *args]

    def invoke(self, ctx: click.Context) -> Any:
        with _plain_errors():
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="onnx-autodoc")
def cli() -> None:
    """What an ONNX model is, what it costs, and where it will run.

    `onnx-autodoc MODEL` is short for `onnx-autodoc inspect MODEL`.
    Exit status: 0 done, 1 a gate failed, 2 bad usage or input.
    """


for command in (inspect, graph, ops, compare, simulate, quantize, benchmark, check, generate, init):
    cli.add_command(command)


def main() -> None:
    """The entry point of `onnx-autodoc`."""
    gc.set_threshold(1_000_000)  # a graph is many small objects that all stay alive, so frequent sweeps find nothing
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs its threads, which are slow to start
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an old code page must not lose the whole report over one sign
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every installed package
    status = 1  # Python's own, should anything get past `_run`
    # Exit handlers run in reverse order, so this one comes after all that the command's libraries register.
    atexit.register(lambda: _leave_at_once(status))
    status = _run()
    sys.exit(status)


def _run() -> int:
    """Runs the command, and gives its exit status."""
    try:
        cli(prog_name="onnx-autodoc")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except Exception:  # noqa: BLE001 - Python's own status for this is 1, which here means that a gate failed
        sys.stderr.write(inert_lines(traceback.format_exc()))
        sys.stderr.write("Error: ONNX Autodoc itself failed. Please report this, with the lines above.\n")
        return 2
    return 0


def _leave_at_once(status: int) -> None:
    """Freeing every module and onnx's schemas, one by one, would add a twentieth to an `inspect`."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(status)
