"""The `seamflow` command. Its modules import nothing heavy until they run, which keeps `--help` quick."""

import atexit
import gc
import logging
import os
import sys
from typing import NoReturn

import typer

from seamflow.cli.build import build
from seamflow.cli.clean import clean
from seamflow.cli.compare import compare
from seamflow.cli.config import config
from seamflow.cli.demo import demo
from seamflow.cli.emulate import emulate
from seamflow.cli.rate import rate
from seamflow.cli.run import run
from seamflow.cli.sim import sim
from seamflow.cli.sweep import SweepCommand, sweep
from seamflow.cli.tools import tools
from seamflow.cli.verilog import verilog
from seamflow.interrupts import stopping_on_signals
from seamflow_golden.errors import SeamflowError

app = typer.Typer(
    help="Dense optical flow and motion boundaries, from an open FPGA core and its models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(demo)
app.command()(run)
app.command()(clean)
app.command()(compare)
app.command(cls=SweepCommand)(sweep)
app.command()(config)
app.command()(sim)
app.command()(rate)
app.command()(verilog)
app.command()(build)
app.command()(emulate)
app.add_typer(tools, name="tools")


@app.callback()
def root() -> None:
    pass


def fail(message: object) -> NoReturn:
    sys.exit(f"seamflow: {message}")


def main() -> None:
    """Run a command. Failures that the user can act on end in one line and a non-zero status."""
    atexit.register(gc.freeze)  # a last collection of Numba's objects would take 0.2 s
    logging.basicConfig(format="seamflow: %(message)s")
    logging.getLogger("seamflow_sim").setLevel(logging.INFO)  # the progress of a slow build
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle threads spin
    # The decoders' own complaints would bury the line that names the file.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.getLogger("tifffile").disabled = True
    try:
        with stopping_on_signals():
            app(prog_name="seamflow")
    except SeamflowError as error:
        fail(error)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        fail("out of memory; try smaller frames")
