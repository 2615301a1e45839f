"""The host's side of the emulated network. It speaks Ethernet, ARP, IP and UDP, and is as strict as a real host.

The addresses here exist only in the frames that enter the simulation. Nothing is ever sent to them.
"""

import struct
import zlib
from ipaddress import IPv4Address
from typing import NamedTuple

from seamflow_golden.errors import SeamflowError
from seamflow_hdl.udp_protocol import DEFAULT_ADDRESS, DEFAULT_PORT

from .cable import Cable

BOARD_IP = IPv4Address(DEFAULT_ADDRESS).packed
HOST_IP = (IPv4Address(DEFAULT_ADDRESS) + 1).packed
HOST_MAC = bytes.fromhex("020000000001")
EVERY_MAC = b"\xff" * 6
LARGEST_DATAGRAM = 1472

_PREAMBLE = b"\x55" * 7 + b"\xd5"
_SHORTEST_FRAME = 60
_ETHERNET = struct.Struct("!6s6sH")
_TYPE_IP, _TYPE_ARP = 0x0800, 0x0806
_ARP = struct.Struct("!6sH6s4s6s4s")
_ARP_FOR_IP_ON_ETHERNET = bytes.fromhex("0001 0800 06 04")
_ARP_REQUEST, _ARP_REPLY = 1, 2
_ARP_TIMEOUT = 0.001
_IP = struct.Struct("!BxH2xHBBH4s4s")
_IP_VERSION_AND_LENGTH, _DO_NOT_FRAGMENT, _TIME_TO_LIVE = 0x45, 0x4000, 64
_PROTOCOL_UDP = 17
_UDP = struct.Struct("!HHH2x")


class Packet(NamedTuple):
    """What IP carries."""

    protocol: int
    payload: bytes


class Datagram(NamedTuple):
    host_port: int
    payload: bytes


class Network:
    """A host at the end of `cable`, which first finds the board with ARP.

    What it sends is held up by `round_trip` seconds, which stands for the delays in both directions.
    """

    def __init__(self, cable: Cable, round_trip: float = 0) -> None:
        self.cable = cable
        self._round_trip = round_trip
        self._board_mac = EVERY_MAC
        self._send_arp(_ARP_REQUEST)
        frame = cable.receive(round_trip + _ARP_TIMEOUT)
        _require(frame is not None, "no answer to ARP")
        self._take(frame or b"")

    def send(self, datagram: Datagram) -> None:
        header = _UDP.pack(datagram.host_port, DEFAULT_PORT, _UDP.size + len(datagram.payload))
        self.send_packet(Packet(_PROTOCOL_UDP, header + datagram.payload))

    def receive(self, timeout: float) -> Datagram | None:
        """Simulate until the board has sent a datagram, or for `timeout` seconds."""
        if (packet := self.receive_packet(timeout)) is None:
            return None
        board_port, host_port, length = _UDP.unpack_from(packet.payload)
        expected = (_PROTOCOL_UDP, DEFAULT_PORT, len(packet.payload))
        _require((packet.protocol, board_port, length) == expected, "a wrong UDP header")
        return Datagram(host_port, packet.payload[_UDP.size :])

    def send_packet(self, packet: Packet) -> None:
        length = _IP.size + len(packet.payload)
        start = (_IP_VERSION_AND_LENGTH, length, _DO_NOT_FRAGMENT, _TIME_TO_LIVE, packet.protocol)
        checksum = internet_checksum(_IP.pack(*start, 0, HOST_IP, BOARD_IP))
        self.send_frame(_TYPE_IP, _IP.pack(*start, checksum, HOST_IP, BOARD_IP) + packet.payload)

    def receive_packet(self, timeout: float) -> Packet | None:
        deadline = self.cable.now + timeout
        while frame := self.cable.receive(max(0, deadline - self.cable.now)):
            if packet := self._take(frame):
                return packet
        return None

    def send_frame(self, kind: int, payload: bytes) -> None:
        contents = _ETHERNET.pack(self._board_mac, HOST_MAC, kind) + payload
        self.cable.send(_on_the_wire(contents), self._round_trip)

    def _take(self, frame: bytes) -> Packet | None:
        """The IP packet in a frame. ARP is dealt with here."""
        contents = frame[len(_PREAMBLE) : -4]
        _require(frame == _on_the_wire(contents), "a damaged Ethernet frame")
        destination, _, kind = _ETHERNET.unpack_from(contents)
        _require(destination in (HOST_MAC, EVERY_MAC), "a frame to another computer")
        payload = contents[_ETHERNET.size :]
        if kind == _TYPE_ARP:
            self._take_arp(payload)
            return None
        _, length, _, _, protocol, _, source, target = _IP.unpack_from(payload)
        is_sound = internet_checksum(payload[: _IP.size]) == 0
        _require(is_sound and (kind, source, target) == (_TYPE_IP, BOARD_IP, HOST_IP), "a wrong IP header")
        return Packet(protocol, payload[_IP.size : length])

    def _take_arp(self, message: bytes) -> None:
        networks, operation, self._board_mac, source, _, target = _ARP.unpack_from(message)
        _require(
            (networks, source, target) == (_ARP_FOR_IP_ON_ETHERNET, BOARD_IP, HOST_IP), "a wrong ARP message"
        )
        if operation == _ARP_REQUEST:
            self._send_arp(_ARP_REPLY)

    def _send_arp(self, operation: int) -> None:
        message = _ARP.pack(_ARP_FOR_IP_ON_ETHERNET, operation, HOST_MAC, HOST_IP, self._board_mac, BOARD_IP)
        self.send_frame(_TYPE_ARP, message)


def internet_checksum(message: bytes) -> int:
    """Of an even number of bytes. It is 0 for a message that holds its own."""
    # A ones' complement sum of 16-bit words is the whole number's remainder by 0xFFFF.
    return -int.from_bytes(message) % 0xFFFF


def _on_the_wire(contents: bytes) -> bytes:
    padded = contents.ljust(_SHORTEST_FRAME, b"\0")
    return _PREAMBLE + padded + zlib.crc32(padded).to_bytes(4, "little")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise SeamflowError(f"the emulated board sent {fault}")


class SimulatedWire:
    """Lets `seamflow_sim.udp` talk to the emulated board in simulated time, as if the host took none."""

    name = "the emulated board"
    _HOST_PORT = 40000

    def __init__(self, network: Network) -> None:
        self._network = network

    def now(self) -> float:
        return self._network.cable.now

    def send(self, datagram: bytes) -> None:
        self._network.send(Datagram(self._HOST_PORT, datagram))

    def receive(self, timeout: float) -> bytes | None:
        datagram = self._network.receive(timeout)
        return datagram.payload if datagram else None
