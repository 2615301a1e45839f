"""The Ethernet system in Verilator, as seen from the far end of its cable."""

import struct
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen

from seamflow_golden.errors import SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl.udp_protocol import narrow

from .. import litex_designs, verilator

TICKS_PER_SECOND = 750e6
_REQUEST = struct.Struct("=3Q")
_REPLY = struct.Struct("=2Q")


class Cable:
    """Carries whole Ethernet frames, from preamble to checksum, at a gigabit a second of simulated time.

    `now` is that time in seconds. It passes only in `receive`.
    """

    def __init__(self, config: Config, with_bios: bool = False, fast: bool = True) -> None:
        sources = litex_designs.emulated(narrow(config), with_bios)
        model = verilator.model("Vsoc", litex_designs.TOP, sources, [], fast)
        program = verilator.link(Path(__file__).with_name("main.cpp"), [model])
        # The model reads the contents of its memories from the working folder.
        self._process = Popen([program], stdin=PIPE, stdout=PIPE, cwd=model.folder)
        self.now = 0.0

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def send(self, frame: bytes, delay: float = 0) -> None:
        """The frame starts after `delay` seconds, or when those before it have gone."""
        self._request("s", delay, frame)

    def receive(self, timeout: float) -> bytes | None:
        """Simulate until the board has sent a frame, or for `timeout` seconds."""
        self._request("r", timeout)
        assert self._process.stdout
        reply = self._process.stdout.read(_REPLY.size)
        if not reply:
            raise self._ended()
        ticks, length = _REPLY.unpack(reply)
        self.now = ticks / TICKS_PER_SECOND
        return self._process.stdout.read(length) or None

    def _request(self, command: str, seconds: float, frame: bytes = b"") -> None:
        ticks = round((self.now + seconds) * TICKS_PER_SECOND) + 1
        assert self._process.stdin
        try:
            self._process.stdin.write(_REQUEST.pack(ord(command), ticks, len(frame)) + frame)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._ended() from None

    def _ended(self) -> SeamflowError:
        return SeamflowError(f"the simulation ended with status {self._process.wait()}")
