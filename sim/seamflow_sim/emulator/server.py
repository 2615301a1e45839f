"""Bridges the emulated board to a UDP socket that only this computer can reach."""

import select
import socket
import time
from typing import NoReturn

from seamflow_golden.errors import SeamflowError
from seamflow_hdl.udp_protocol import MemoryState, Operation

from ..udp.exchange import Exchange
from .network import LARGEST_DATAGRAM, Datagram, Network, SimulatedWire

LOOPBACK = "127.0.0.1"
SLICE = 2e-6
"""Simulated seconds between looks at the socket."""
AWAKE = 2.0
"""Real seconds for which the board runs on after the last datagram in either direction. Then it sleeps."""


def listen(port: int) -> socket.socket:
    """With port 0, the system chooses a free one."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    try:
        listener.bind((LOOPBACK, port))
    except OSError as error:
        listener.close()
        raise SeamflowError(f"cannot listen on port {port}: {error.strerror}") from error
    return listener


def switch_on(network: Network) -> None:
    """Simulate until the board has trained its DRAM, which takes longer than a client would wait."""
    exchange = Exchange(SimulatedWire(network))
    while exchange.ask(Operation.STATUS).memory_state == MemoryState.TRAINING:
        network.receive(0.001)


def serve(network: Network, listener: socket.socket) -> NoReturn:
    """Each client's port stays its port on the emulated network, so replies find their way back."""
    clients: dict[int, tuple[str, int]] = {}
    last_traffic = time.monotonic()
    while True:
        wait = 0 if time.monotonic() < last_traffic + AWAKE else None
        while select.select([listener], [], [], wait)[0]:
            payload, client = listener.recvfrom(LARGEST_DATAGRAM + 1)
            _, port = client
            if len(payload) <= LARGEST_DATAGRAM:  # A longer one would be split, and the board joins none.
                clients[port] = client
                network.send(Datagram(port, payload))
            last_traffic, wait = time.monotonic(), 0
        reply = network.receive(SLICE)
        if reply and reply.host_port in clients:
            listener.sendto(reply.payload, clients[reply.host_port])
            last_traffic = time.monotonic()
