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
from typing import TYPE_CHECKING

import platformdirs

from seamflow_golden.errors import SeamflowError

from . import cache

if TYPE_CHECKING:
    from rattler import RepoDataRecord

OLDEST = {"verilator": "5.036", "iverilog": "11.0"}
"""The oldest versions that work with cocotb 2, by the name of the program and of its conda-forge package."""
ICARUS_PLATFORMS = ("linux-64", "osx-64")
"""Where conda-forge builds Icarus. Only some tests and `seamflow sim --simulator icarus` need it."""
ALREADY_HERE = re.compile(r"(gxx|clangxx|cxx-compiler|python|make|flex)(_.*)?")
"""Dependencies of Verilator's package that are not fetched. Seamflow needs its own Python, make and compiler anyway."""


class ToolError(SeamflowError):
    """An external program is missing, or failed."""


class MissingTool(ToolError):
    """A simulator is missing, or too old."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} {OLDEST[name]} or later was not found; {how_to_get(name)}")
        self.name = name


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
    raise MissingTool(name)


def fetchable() -> list[str]:
    """The simulators that conda-forge has for this machine."""
    import rattler

    return list(OLDEST) if str(rattler.Subdir.current()) in ICARUS_PLATFORMS else ["verilator"]


def how_to_get(name: str) -> str:
    return "run `seamflow tools install`" if name in fetchable() else "install your system's package of it"


def install() -> None:
    """Fetch the simulators from conda-forge, unless they are here already."""
    if not all(map(locate, fetchable())):
        cache.fill_once(prefix(), lambda folder: asyncio.run(_fetch(folder)))


async def _fetch(folder: Path) -> None:
    import rattler

    names = fetchable()
    wanted = [f"{name}>={OLDEST[name]}" for name in names]
    try:
        records = await rattler.solve(
            ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(needed_to_run(names, records), folder)
    except Exception as error:  # Rattler's errors share no narrower base.
        raise ToolError(
            f"conda-forge could not supply the simulators ({' '.join(str(error).split())}); "
            f"check the network, or put {' and '.join(wanted)} on PATH"
        ) from error


def needed_to_run(names: Sequence[str], records: Sequence[RepoDataRecord]) -> list[RepoDataRecord]:
    """The packages `names` and what they depend on, less what is `ALREADY_HERE` and what only that needs."""
    unvisited = {record.name.normalized: record for record in records}
    needed = []
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in unvisited and not ALREADY_HERE.fullmatch(name):
            record = unvisited.pop(name)
            needed.append(record)
            waiting += [dependency.split()[0] for dependency in record.depends]
    return needed


def run(
    command: Sequence[str | Path], folder: Path, log: str, environment: Mapping[str, str] | None = None
) -> None:
    """Run a program in `folder`, with its output in the file `log` there. Raise ToolError if it fails."""
    # The fetched tools go last. Verilator's script finds Perl among them if the system has none.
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
