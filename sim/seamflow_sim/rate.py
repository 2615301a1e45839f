"""Measures what a frame costs in an endless video, by simulating the core's Verilog against a memory."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow_golden import schedule
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl.core import Layout

from .driver import Driver
from .memories import Dram, Memory
from .rtl import MEMORY_ADDRESS, Counts, Simulation

FRAMES_AHEAD = 3
"""Frames that are queued beyond the results, so that the core never runs out of video."""


@dataclass(frozen=True)
class Throughput:
    """One frame's share of an endless video."""

    config: Config
    memory: Memory
    pixels: int
    counts: Counts
    """From one result to the next."""
    exact: bool
    """Every result equalled the fixed model's."""

    @property
    def cycles_per_pixel(self) -> float:
        return self.counts.cycles / self.pixels

    @property
    def bytes_per_pixel(self) -> float:
        return (self.counts.bytes_read + self.counts.bytes_written) / self.pixels

    @property
    def share_of_peak(self) -> float:
        """The bytes that were moved, over those that the memory could have moved at most."""
        peak = self.memory.peak_bytes_per_clock(self.config.hardware.bus_bits)
        return self.bytes_per_pixel / self.cycles_per_pixel / peak

    def frames_per_second(self, mhz: float) -> float:
        return mhz * 1e6 / self.counts.cycles


def measure(
    config: Config, width: int, height: int, memory: Memory, *, stream: bool = False, fast: bool = True
) -> Throughput:
    """Offer the core video as fast as it will take it, and hand each result back as soon as it is finished.

    With `stream`, results leave on the result stream, whose sink is always ready.
    Behind a DRAM, the core is built with the width of the controller's ports, as the LiteX module builds it.
    """
    if isinstance(memory, Dram):
        config = config.replace({"hardware.bus_bits": memory.bus_bits})
    config.check_size(width, height)
    layout = Layout(config, width, height)
    if stream:
        layout.check_stream()
    # The clocks are counted between the last two results. When results are streamed, the core lets frames
    # in earlier, and takes one more result to find its rhythm.
    result_count = 3 if stream else 2
    frames = _moving_texture(width, height, result_count + FRAMES_AHEAD)

    results, counts = [], []
    with closing(Simulation(config, layout.size, memory, fast=fast)) as simulation:
        driver = Driver(simulation, config, MEMORY_ADDRESS)
        driver.start(width, height, stream=stream)
        for frame in frames:
            simulation.queue(np.pad(frame, ((0, 0), (0, width % 2))))
        for _ in range(result_count):
            results.append(driver.collect(layout))
            counts.append(simulation.counts)

    expected = schedule.track(frames[: result_count + 1], config)
    exact = all(_same(result, model) for result, model in zip(results, expected, strict=True))
    return Throughput(config, memory, width * height, counts[-1] - counts[-2], exact)


def _moving_texture(width: int, height: int, length: int) -> Sequence[NDArray[np.uint8]]:
    """Frames with detail at every scale, which speed up so that no two pairs have the same result.

    The cost of a frame does not depend on what it shows, but the check against the model does.
    """
    random = np.random.default_rng(0)
    texture = np.zeros((height, width), np.float32)
    for scale in (2, 6, 18, 54):
        coarse = random.random((height // scale + 2, width // scale + 2), np.float32)
        texture += cv2.resize(coarse, (width, height))
    picture = np.interp(texture, (texture.min(), texture.max()), (0, 255)).astype(np.uint8)
    return [np.roll(picture, (index, index * index), axis=(0, 1)) for index in range(length)]


def _same(one: Field, other: Field) -> bool:
    parts = ("flow", "lines", "confidence")
    return all(np.array_equal(getattr(one, part), getattr(other, part)) for part in parts)
