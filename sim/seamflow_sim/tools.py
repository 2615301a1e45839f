"""Finds the simulators, fetches those that are missing, and runs external programs."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from seamflow_golden.errors import SeamflowError

from . import cache

OLDEST = {"verilator": "5.036", "iverilog": "11.0"}
"""The oldest versions that work with cocotb 2, by the name of the program and of its conda-forge package."""


class ToolError(SeamflowError):
    """An external program is missing, or failed."""


@dataclass(frozen=True)
class Tool:
    path: Path
    version: str


def prefix() -> Path:
    """Where `install` puts the simulators. `SEAMFLOW_CACHE` does not move it, to spare a download."""
    return platformdirs.user_cache_path("seamflow") / "tools"


def locate(name: str) -> Tool | None:
    """`verilator` or `iverilog`: the one on PATH if it is new enough, or else the installed one."""
    fetched = shutil.which(name, path=prefix() / "bin") if cache.is_filled(prefix()) else None
    for path in filter(None, (shutil.which(name), fetched)):
        version = _version(path)
        if version and _numbers(version) >= _numbers(OLDEST[name]):
            return Tool(Path(path), version)
    return None


def find(name: str) -> Tool:
    if tool := locate(name):
        return tool
    raise ToolError(f"{name} {OLDEST[name]} or later was not found; run `seamflow tools install`")


def install() -> None:
    """Fetch the simulators from conda-forge, unless both are here already. It takes about 1.3 GB."""
    if not all(map(locate, OLDEST)):
        cache.fill_once(prefix(), lambda folder: asyncio.run(_fetch(folder)))


async def _fetch(folder: Path) -> None:
    import rattler

    wanted = [f"{name}>={version}" for name, version in OLDEST.items()]
    try:
        records = await rattler.solve(
            ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, folder)
    except Exception as error:  # Rattler's errors share no narrower base.
        raise ToolError(
            f"conda-forge could not supply the simulators ({' '.join(str(error).split())}); "
            f"check the network, or put {' and '.join(wanted)} on PATH"
        ) from error


def run(
    command: Sequence[str | Path], folder: Path, log: str, environment: Mapping[str, str] | None = None
) -> None:
    """Run a program in `folder`, with its output in the file `log` there. Raise ToolError if it fails."""
    # The fetched tools go last, as they come with a Python of their own.
    search = os.pathsep.join([*os.get_exec_path(), str(prefix() / "bin")])
    try:
        with (folder / log).open("w") as output:
            status = subprocess.call(
                command,
                cwd=folder,
                env={**os.environ, "PATH": search, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from error
    if status:
        lines = (folder / log).read_text(errors="replace").strip().splitlines()
        errors = [line for line in lines if re.search(r"\berror\b", line, re.IGNORECASE)]
        cause = (errors or lines[-1:] or [f"status {status}"])[0].strip()
        raise ToolError(f"{Path(log).stem} failed: {cause} (the whole log is {folder / log})")


@functools.cache
def _version(path: str) -> str | None:
    banner = subprocess.run([path, "-V"], capture_output=True, text=True, errors="replace").stdout
    found = re.search(r"\d+\.\d+", banner.partition("\n")[0])
    return found[0] if found else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
