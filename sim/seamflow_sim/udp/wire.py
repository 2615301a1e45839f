"""What carries datagrams between the host and a board."""

import select
import socket
import time
from typing import Protocol
from urllib.parse import urlsplit

from seamflow_golden.errors import InputError, SeamflowError
from seamflow_hdl.udp_protocol import DEFAULT_PORT

_LARGEST_DATAGRAM = 2048
_BUFFER_BYTES = 1 << 20


class Wire(Protocol):
    """It may lose, double, reorder or damage datagrams."""

    name: str

    def now(self) -> float:
        """Seconds, by the clock that `timeout` counts in."""

    def send(self, datagram: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes | None: ...


class SocketWire:
    """A UDP socket that is connected to the board, so that the system drops what anyone else sends to it."""

    def __init__(self, url: str) -> None:
        self.name = url
        address = _parse(url)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        for buffer in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            self._socket.setsockopt(socket.SOL_SOCKET, buffer, _BUFFER_BYTES)
        self._socket.setblocking(False)
        try:
            self._socket.connect(address)
        except (OSError, UnicodeError) as error:
            self.close()
            raise SeamflowError(f"cannot reach {url}: {error}") from error

    def close(self) -> None:
        self._socket.close()

    def now(self) -> float:
        return time.monotonic()

    def send(self, datagram: bytes) -> None:
        try:
            self._socket.send(datagram)
        except OSError:
            # A full buffer or a link that is down loses the datagram. If that lasts, the board seems silent.
            pass

    def receive(self, timeout: float) -> bytes | None:
        try:
            return self._socket.recv(_LARGEST_DATAGRAM)
        except BlockingIOError:
            if timeout and select.select([self._socket], [], [], timeout)[0]:
                return self.receive(0)
        except OSError:
            pass  # The system reports here that an earlier datagram could not be delivered.
        return None


def _parse(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.path in ("", "/"):
            return parts.hostname, parts.port or DEFAULT_PORT
    except ValueError:
        pass
    raise InputError(f"a board on the network is udp://HOST or udp://HOST:PORT, not {url!r}")
