"""Yosys, nextpnr and the bitstream packers: PyPI's WebAssembly builds, or the system's."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .. import tools

_PACKAGES = {"ecppack": "nextpnr-ecp5", "icepack": "nextpnr-ice40"}
_SCRIPT = "import sys, yowasp_{package} as p; sys.exit(p.run_{name}(sys.argv[1:]))"


@dataclass(frozen=True)
class Program:
    name: str
    system: bool = False

    @property
    def version(self) -> str:
        if not self.system:
            return f"yowasp-{self._package} {metadata.version(f'yowasp-{self._package}')}"
        banner = subprocess.run([*self._command, "--version"], capture_output=True, text=True)
        return (banner.stdout + banner.stderr).strip().partition("\n")[0]

    def run(self, folder: Path, *arguments: str) -> None:
        """Paths must be relative to `folder`, as the WebAssembly builds have a /tmp of their own."""
        tools.run([*self._command, *arguments], folder, f"{self.name}.log")

    @property
    def _package(self) -> str:
        return _PACKAGES.get(self.name, self.name)

    @property
    def _command(self) -> list[str]:
        if not self.system:
            script = _SCRIPT.format(package=self._package, name=self.name).replace("-", "_")
            return [sys.executable, "-c", script]
        if path := shutil.which(self.name):
            return [path]
        raise tools.ToolError(f"{self.name} is not on PATH; install it, or leave out --system-tools")
