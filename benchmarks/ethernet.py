"""Can the Ethernet system carry video? The board in simulated time, and the host alone over loopback.

python benchmarks/ethernet.py board|host [--size WxH] [--grid N] [--loss SHARE]
"""

import argparse
import multiprocessing
import random
import socket
import time
import zlib
from contextlib import closing
from itertools import cycle, islice
from multiprocessing.synchronize import Event

import numpy as np

from seamflow import scenes
from seamflow.cli.options import parse_size
from seamflow_golden import schedule
from seamflow_golden.spec.config import Config
from seamflow_hdl.core.registers import registers
from seamflow_hdl.udp_protocol import (
    BLOCK_BYTES,
    CHECKSUM,
    REPLY,
    REQUEST,
    ROW_MULTIPLE,
    VERSION,
    MemoryState,
    Operation,
    narrow,
)
from seamflow_sim import udp
from seamflow_sim.emulator import server
from seamflow_sim.emulator.cable import Cable
from seamflow_sim.emulator.network import Network, SimulatedWire
from seamflow_sim.udp.session import Session

ROUND_TRIP = 200e-6
"""Seconds that the network and the host add to each answer, in the simulation."""
SIMULATED_FRAMES = 7
LOOPBACK_FRAMES = 300
PARTS = ("flow", "lines", "confidence")


class LossyWire(SimulatedWire):
    def __init__(self, network: Network, loss: float) -> None:
        super().__init__(network)
        self._random, self._loss = random.Random(0), loss

    def send(self, datagram: bytes) -> None:
        if self._random.random() >= self._loss:
            super().send(datagram)

    def receive(self, timeout: float) -> bytes | None:
        datagram = super().receive(timeout)
        return datagram if self._random.random() >= self._loss else None


def board(config: Config, width: int, height: int, loss: float) -> None:
    """The host's own protocol code against the emulator, timed by the simulation's clock.

    The rate is from the first result to the third, while later frames are still arriving.
    """
    frames = scenes.demo(width, height, length=SIMULATED_FRAMES).frames
    arrivals: list[float] = []
    with closing(Cable(Config())) as cable:
        session = Session(LossyWire(Network(cable, ROUND_TRIP), loss), narrow(config), width, height)
        for frame in frames:
            session.add(frame)
        while len(arrivals) < 3:
            session.step()
            if len(session.results) > len(arrivals):
                arrivals.append(cable.now)
                print(f"result {len(arrivals)} has arrived after {1000 * cable.now:.2f} ms", flush=True)
    for result, model in zip(session.results, schedule.track(frames[:4], config), strict=True):
        field = session.layout.decode(result)
        if not all(np.array_equal(getattr(field, part), getattr(model, part)) for part in PARTS):
            raise SystemExit("The emulated board does not equal the fixed model.")
    print(f"board: {2 / (arrivals[2] - arrivals[0]):.1f} frames a second of simulated time, exact")


def stand_in(listener: socket.socket, config: Config, frame_bytes: int, ready: Event) -> None:
    """A board that computes nothing, so that only the host sets the pace. It never refuses video in order."""
    table = registers(narrow(config))
    values = {register.offset: register.reset for register in table.values()}
    values[table["status"].offset] = table["status"].encode(running=1, stopped=1)
    session = next_number = video_bytes = 0
    block = bytes(BLOCK_BYTES)

    def reply(value: int, payload: bytes = b"") -> None:
        body = REPLY.pack(VERSION, MemoryState.READY, session, tag, next_number, value) + payload
        listener.sendto(body + CHECKSUM.pack(zlib.crc32(body)), host)

    ready.set()
    while True:
        datagram, host = listener.recvfrom(2048)
        _, operation, offset, its_session, tag, first, second = REQUEST.unpack_from(datagram)
        if operation in (Operation.VIDEO, Operation.WRITE) and first == next_number:
            next_number += 1
            video_bytes += len(datagram) - REQUEST.size - CHECKSUM.size
            if operation == Operation.VIDEO and not second:
                continue
        if operation == Operation.OPEN:
            session = its_session
        if operation == Operation.FETCH:
            for index in range(second):
                reply(first + index * BLOCK_BYTES, block)
        elif operation == Operation.READ:
            values[table["results"].offset] = max(0, video_bytes // frame_bytes - 1)
            reply(values[offset])
        else:
            reply(1 << 29)


def host(config: Config, width: int, height: int) -> None:
    """`--engine board` from frames to decoded fields, against a stand-in in another process."""
    frames = islice(cycle(scenes.demo(width, height, length=2).frames), LOOPBACK_FRAMES + 1)
    frame_bytes = (width + -width % ROW_MULTIPLE) * height
    ready = multiprocessing.Event()
    with server.listen(0) as listener:
        other_end = multiprocessing.Process(
            target=stand_in, args=(listener, config, frame_bytes, ready), daemon=True
        )
        other_end.start()
        ready.wait()
        url = "udp://{}:{}".format(*listener.getsockname())
        wall, processor = time.perf_counter(), time.process_time()
        count = sum(1 for _ in udp.track(frames, config, url))
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        other_end.terminate()
    print(f"host: {count / wall:.1f} frames a second, and {1000 * processor / count:.1f} ms of CPU for each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=["board", "host"])
    parser.add_argument("--size", type=parse_size, default=(1920, 1080))
    parser.add_argument("--grid", type=int, default=2)
    parser.add_argument("--loss", type=float, default=0, help="for the board, the share of datagrams to drop")
    arguments = parser.parse_args()
    config = Config().replace({"settings.grid": arguments.grid})
    width, height = arguments.size
    if arguments.part == "board":
        board(config, width, height, arguments.loss)
    else:
        host(config, width, height)


if __name__ == "__main__":
    main()
