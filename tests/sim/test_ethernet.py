"""The Ethernet system in the emulator, and the host's end of its protocol. Every socket is on 127.0.0.1."""

import random
import socket
import subprocess
import sys
import zlib
from collections import Counter
from contextlib import closing

import cv2
import numpy as np
import pytest
from tiny_core import TINY

from seamflow import scenes
from seamflow.cli import app
from seamflow_golden.errors import InputError, SeamflowError
from seamflow_hdl.udp_protocol import (
    BLOCK_BYTES,
    CHECKSUM,
    REPLY,
    REQUEST,
    VERSION,
    MemoryState,
    Operation,
    narrow,
)
from seamflow_sim import udp
from seamflow_sim.benches.core_rig import assert_same
from seamflow_sim.emulator.cable import Cable
from seamflow_sim.emulator.network import Network, Packet, SimulatedWire, internet_checksum
from seamflow_sim.udp import exchange, session
from seamflow_sim.udp.wire import SocketWire


@pytest.fixture(scope="module")
def config_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("ethernet") / "tiny.toml"
    file.write_text(TINY.to_toml())
    return str(file)


@pytest.fixture(scope="module")
def url(config_file):
    command = [sys.executable, "-m", "seamflow", "emulate", "ecpix5", "--quick", "--config", config_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            printed = emulator.stdout.readline().strip()
            assert printed.startswith("udp://127.0.0.1:")
            yield printed
        finally:
            emulator.terminate()


@pytest.fixture
def wire(url):
    with closing(SocketWire(url)) as opened:
        yield opened


@pytest.fixture
def network():
    """A board of the test's own, with no socket."""
    with closing(Cable(TINY, fast=False)) as cable:
        yield Network(cable)


def frames(width, height, length=3):
    return scenes.pan(width, height, (2.5, -1.25), length=length, noise=2).frames


class Faults:
    """One direction of a network that loses, doubles, damages and holds back datagrams, each in turn."""

    KINDS = ("lose", "double", "damage", "hold")

    def __init__(self, seed, chance):
        self.random, self.chance = random.Random(seed), chance
        self.held = []
        # How many small datagrams pass depends on timing. Full ones have dice of their own, so their fate does not.
        self.dice = {is_full: random.Random(seed) for is_full in (False, True)}
        self.struck = Counter()

    def carry(self, datagram):
        is_full, kind = len(datagram) > BLOCK_BYTES, None
        if self.dice[is_full].random() < self.chance:
            kind = self.KINDS[self.struck[is_full] % len(self.KINDS)]
            self.struck[is_full] += 1
        damaged = bytearray(datagram)
        damaged[self.random.randrange(len(datagram))] ^= 4
        arriving = {None: [datagram], "double": [datagram] * 2, "damage": [bytes(damaged)]}.get(kind, [])
        if kind == "hold":
            self.held.append(datagram)
        elif self.held and self.random.random() < 0.2:
            arriving.append(self.held.pop(self.random.randrange(len(self.held))))
        return arriving


class FaultyWire:
    def __init__(self, wire, chance):
        self.wire, self.name, self.now = wire, wire.name, wire.now
        self.out, self.back = Faults(1, chance), Faults(2, chance)
        self.arrived = []

    def send(self, datagram):
        for copy in self.out.carry(datagram):
            self.wire.send(copy)

    def receive(self, timeout):
        if not self.arrived and (datagram := self.wire.receive(timeout)):
            self.arrived += self.back.carry(datagram)
        return self.arrived.pop(0) if self.arrived else None


def test_run_writes_the_fixed_models_files(url, config_file, tmp_path):
    (tmp_path / "clip").mkdir()
    for index, frame in enumerate(frames(61, 40, length=4)):
        cv2.imwrite(str(tmp_path / "clip" / f"{index}.png"), frame)
    flows = []
    for engine in (["board", "--port", url], ["fixed"]):
        output = tmp_path / engine[0]
        arguments = ["run", str(tmp_path / "clip"), "-o", str(output), "--config", config_file, "--no-clean"]
        assert not app([*arguments, "--engine", *engine], standalone_mode=False)
        flows.append([file.read_bytes() for file in sorted(output.rglob("*.flo"))])
    assert len(flows[1]) == 3
    assert flows[0] == flows[1]


@pytest.mark.parametrize(("size", "length"), [((8, 8), 2), ((18, 9), 9), ((35, 17), 3)])
def test_any_size_and_length_equals_the_fixed_model(url, size, length):
    clip = frames(*size, length)
    assert_same(udp.track(clip, TINY, url), clip, TINY)


def test_a_faulty_network_changes_nothing(wire):
    faulty, clip = FaultyWire(wire, chance=0.3), frames(128, 56, length=4)
    assert_same(udp.track_over(faulty, clip, TINY), clip, TINY)
    for direction in (faulty.out, faulty.back):
        assert min(direction.struck[is_full] for is_full in (False, True)) >= len(Faults.KINDS)


def test_a_run_that_is_abandoned_does_not_spoil_the_next(url):
    with closing(udp.track(frames(48, 32, length=8), TINY, url)) as fields:
        next(fields)
    clip = frames(30, 20)
    assert_same(udp.track(clip, TINY, url), clip, TINY)


def test_pairs_before_a_bad_frame_get_their_results(url):
    clip, fields = frames(16, 16), []
    with pytest.raises(InputError, match="shape"):
        fields.extend(udp.track([*clip, np.zeros((16, 18), np.uint8)], TINY, url))
    assert_same(fields, clip, TINY)


def test_stray_datagrams_do_not_upset_the_board(wire):
    noise = random.Random(0)
    for length in [0, 1, 2, 3, 4, 5, 8, 19, 20, 23, 24, 25, 100, 1472, 1473, 9000]:
        wire.send(noise.randbytes(length))
    clip = frames(16, 16)
    assert_same(udp.track_over(wire, clip, TINY), clip, TINY)


def test_the_board_answers_ping_among_the_other_traffic_of_a_network(network):
    icmp, tcp, udp_protocol, ipv6, lldp = 1, 6, 17, 0x86DD, 0x88CC
    noise = random.Random(0)
    for length in (0, 21, 46, 1400):
        for kind in (ipv6, lldp):
            network.send_frame(kind, noise.randbytes(length))
        for protocol in (tcp, udp_protocol):
            network.send_packet(Packet(protocol, noise.randbytes(length)))
        network.cable.send(noise.randbytes(length + 1))

    body = noise.randbytes(60)
    echo_request = b"\x08\0"
    network.send_packet(
        Packet(icmp, echo_request + internet_checksum(echo_request + body).to_bytes(2) + body)
    )
    answer = network.receive_packet(0.0002)
    assert answer == Packet(icmp, b"\0\0" + internet_checksum(body).to_bytes(2) + body)
    status = exchange.Exchange(SimulatedWire(network)).ask(Operation.STATUS)
    assert status.memory_state == MemoryState.READY


def test_video_that_does_not_fit_is_refused(wire):
    stalled = session.Session(wire, narrow(TINY), 160, 96)
    stalled._driver.stop()
    start = stalled._exchange.ask(Operation.STATUS).next_number
    for number in range(start, start + 8):
        stalled._exchange.tell(Operation.VIDEO, number, pixels=bytes(BLOCK_BYTES))
    assert stalled._exchange.ask(Operation.STATUS).next_number == start + 8192 // BLOCK_BYTES


def test_another_configuration_is_named(url):
    with pytest.raises(SeamflowError, match="other hardware"):
        next(udp.track(frames(16, 16), TINY.replace({"hardware.sweeps": 2}), url))


def test_a_host_whose_board_is_taken_over_says_so(wire, url):
    first = session.Session(wire, narrow(TINY), 16, 16)
    list(udp.track(frames(16, 16, length=2), TINY, url))
    with pytest.raises(SeamflowError, match="taken it over"):
        first.read(0)


@pytest.fixture
def listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def test_a_silent_board_is_named(listener, monkeypatch):
    monkeypatch.setattr(exchange, "SILENCE", 0.2)
    silent = f"udp://127.0.0.1:{listener.getsockname()[1]}"
    with pytest.raises(SeamflowError, match=f"no reply from {silent}"):
        next(udp.track(frames(16, 16), TINY, silent))


def test_the_host_hears_only_its_board(listener):
    with (
        closing(SocketWire(f"udp://127.0.0.1:{listener.getsockname()[1]}")) as wire,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger,
    ):
        wire.send(b"hello")
        _, host = listener.recvfrom(100)
        stranger.bind(("127.0.0.1", 0))
        stranger.sendto(b"from a stranger", host)
        listener.sendto(b"from the board", host)
        assert [wire.receive(1), wire.receive(0)] == [b"from the board", None]


class StatusBoard:
    """A wire to a board that answers every request with its status, and takes `seconds` over each."""

    name = "the board"

    def __init__(self, version=VERSION, state=MemoryState.READY, seconds=0.001):
        self.version, self.state, self.seconds = version, state, seconds
        self.time = self.busy_until = 0
        self.replies = []

    def now(self):
        return self.time

    def send(self, datagram):
        *_, tag, _, _ = REQUEST.unpack_from(datagram)
        reply = REPLY.pack(self.version, self.state, 0, tag, 0, 0)
        self.busy_until = max(self.time, self.busy_until) + self.seconds
        self.replies.append((self.busy_until, reply + CHECKSUM.pack(zlib.crc32(reply))))

    def receive(self, timeout):
        if self.replies and self.replies[0][0] <= self.time + timeout:
            self.time, reply = self.replies.pop(0)
            return reply
        self.time += timeout
        return None


def test_a_slow_board_is_not_swamped_with_requests_for_its_status():
    board = StatusBoard(seconds=0.05)
    host = exchange.Exchange(board)
    for _ in range(100):
        host.ask(Operation.READ)
    assert board.time < 110 * board.seconds


@pytest.mark.parametrize(
    ("version", "state", "cause"),
    [
        (VERSION + 1, MemoryState.READY, "another version"),
        (VERSION, MemoryState.FAILED, "failed its test"),
        (VERSION, MemoryState.TRAINING, "not finished training"),
    ],
)
def test_a_board_that_cannot_work_says_why(version, state, cause):
    with pytest.raises(SeamflowError, match=cause):
        next(udp.track_over(StatusBoard(version, state), frames(16, 16), TINY))


@pytest.mark.parametrize("bad", ["udp://", "udp:127.0.0.1", "udp://127.0.0.1:0", "udp://127.0.0.1:70000"])
def test_a_bad_address_is_refused(bad):
    with pytest.raises(InputError, match="udp://HOST:PORT"):
        next(udp.track(frames(16, 16), TINY, bad))
