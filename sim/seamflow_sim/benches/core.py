"""The whole core, through its buses: equal to the fixed model, and unharmed by every fault."""

import random

import cocotb
import numpy as np

from seamflow_golden.spec.config import SMALLEST_LEVEL, Config
from seamflow_hdl.core import Layout
from seamflow_hdl.core.bus.ports import BOOT_HAS_SPARES, BOOT_STREAMS
from seamflow_hdl.core.layout import IMAGE_SLOTS, PAGE, SPARE_SLOTS
from seamflow_hdl.core.registers import ERRORS, TIMEOUT_CLOCKS, Access, registers, settings

from ..runner import bench_parameters
from .core_rig import ADDRESS, QUIET, Frame, Rig, check_results, clip, core_test, rows

LINE_CLOCKS = 200
"""Between a camera's rows: time to store each, even with the stalls."""


@cocotb.test
@core_test
def registers_reset_and_hold_their_fields(rig: Rig) -> None:
    table = registers(rig.built)
    for name, register in table.items():
        if register.access in (Access.CONSTANT, Access.SETTING, Access.COUNTER):
            assert rig.driver.read(name) == register.reset, name
    written = {name: random.getrandbits(32) & ~1 for name in table if table[name].access is Access.SETTING}
    for name, value in written.items():
        rig.write(table[name].offset, value)
        rig.write_bytes(table[name].offset + 1, b"\xa5")
    for name, value in written.items():
        mask = sum(field.mask for field in table[name].fields.values())
        assert rig.driver.read(name) == (value & ~0xFF00 | 0xA500) & mask, name
    rig.write(table["identity"].offset, 0)
    assert rig.driver.read("identity") == table["identity"].reset
    assert rig.read(0xFC) == 0


@cocotb.test
@core_test
def one_result(rig: Rig) -> None:
    rig.start(*rig.size)
    rig.check(clip(*rig.size, 2))


@cocotb.test
@core_test
def equals_the_model_as_the_size_and_the_grid_change(rig: Rig) -> None:
    hardware = rig.config.hardware
    runs = [
        (1, 8, 8, 4),
        (2, 2 * hardware.strip + 3, 15, 2),
        (1, 2 * hardware.strip + 3, 16, 3),
        (4, 29, 31, 2),
    ]
    for grid, width, height, length in runs:
        if grid >= 1 << len(rig.config.levels.passes) or (SMALLEST_LEVEL - 1) * grid >= hardware.max_width:
            continue
        size = min(width, hardware.max_width), min(height, hardware.max_height)
        rig.change({"settings.grid": grid})
        rig.start(*size)
        rig.check(clip(*size, length))
        counts = [rig.driver.read(name) for name in ("frames", "results", "dropped", "errors")]
        assert counts == [length, length - 1, 0, 0]
        assert rig.driver.read("cycles") > 0


@cocotb.test
@core_test
def takes_answers_in_any_order(rig: Rig) -> None:
    shufflers = rig.shuffle_answers()
    rig.start(*rig.size)
    rig.check(clip(*rig.size, 4))
    assert all(shuffler.overtakes for shuffler in shufflers)


@cocotb.test
@core_test
def results_wait_until_they_are_released(rig: Rig) -> None:
    frames = clip(*rig.size, 4)
    rig.start(*rig.size)
    for frame in frames:
        rig.queue(rows(frame))
    while rig.driver.read("results") < 2:
        rig.idle(100)
    # Long enough for a third pair, had the core anywhere to put it.
    rig.idle(rig.driver.read("cycles"))
    assert [rig.driver.read(name) for name in ("frames", "results")] == [4, 2]
    check_results((rig.collect() for _ in frames[1:]), frames, rig.config)


@cocotb.test
@core_test
def settings_change_between_results(rig: Rig) -> None:
    before = rig.config.replace({"settings.keep_state": False})
    after = before.replace({"settings.relaxation": 1.5, "levels.brightness": 2, "levels.passes": [1]})
    frames = clip(*rig.size, 4)

    def load(config: Config) -> None:
        for register in settings(config).values():
            rig.write(register.offset, register.reset)

    rig.start(*rig.size)
    load(before)
    rig.queue(rows(frames[0]) + rows(frames[1]))
    while not rig.driver.read("cycles"):
        pass
    load(after)
    check_results([rig.collect()], frames[:2], before)
    rig.driver.write("control", enable=1, freeze=1)
    load(before)
    rig.send(frames[2])
    check_results([rig.collect()], frames[1:3], after)
    rig.driver.write("control", enable=1)
    rig.send(frames[3])
    check_results([rig.collect()], frames[2:], before)


@cocotb.test
@cocotb.parametrize(fault=["early_line_end", "late_line_end", "early_frame_start", "late_frame_start"])
@core_test
def recovers_from_bad_framing(rig: Rig, fault: str) -> None:
    good, bad, *frames = clip(*rig.size, 4)
    lines, row = rows(bad), random.randrange(1, rig.size[1])
    match fault:
        case "early_line_end":
            del lines[row].tdata[-2:]
        case "late_line_end":
            lines[row].tdata += [0, 0]
        case "early_frame_start":
            # In the middle of a row, so that the row has to be made up.
            lines[row].tdata[3:] = rows(frames[0])[0].tdata
            lines[row].tuser = [0, 0, 0, 1, 0]
            del lines[row + 1 :]
        case "late_frame_start":
            lines = rows(bad, starts=False)
    rig.start(*rig.size)
    rig.queue(rows(good) + lines + rows(frames[0])[fault == "early_frame_start" :] + rows(frames[1]))
    check_results([rig.collect()], frames, rig.config)
    assert rig.driver.flags("errors") == [fault]
    assert rig.driver.read("results") == 1

    rig.driver.write("control", enable=1, error_interrupt=1)
    assert rig.dut.irq.value
    rig.driver.write("errors", **{fault: 1})
    assert not rig.dut.irq.value


@cocotb.test
@cocotb.parametrize(victim=["image_write", "flow_write", "read"])
@core_test
def recovers_from_a_bus_error(rig: Rig, victim: str) -> None:
    rig.start(*rig.size)
    images = ADDRESS + 2 * rig.layout.result_bytes
    span = range(ADDRESS, images) if victim == "flow_write" else range(images, rig.allowed.stop)
    spoiled = clip(*rig.size, 2)
    rig.send(spoiled[0])
    while not rig.driver.read("frames"):
        pass
    rig.failing[victim.rpartition("_")[2]] = span
    rig.send(spoiled[1])
    while rig.failing:
        rig.idle(20)
    # If the last frame did reach memory, it pairs up with the next.
    rig.check(clip(*rig.size, 2), after=[] if victim == "image_write" else spoiled[1:])
    assert rig.driver.flags("errors") == ["bus"]


@cocotb.test
@core_test
def refuses_an_impossible_geometry(rig: Rig) -> None:
    driver, hardware = rig.driver, rig.config.hardware
    width, height = 32, 32
    rig.change({"settings.grid": 1})
    needed = rig.allow(width, height).least_size_for(finest_passes=1)
    rig.allowed = range(0)
    driver.write("memory_address", page=ADDRESS // PAGE)
    for size, grid, memory in [
        ((0, height), 1, needed),
        ((width, 7), 1, needed),
        ((hardware.max_width + 1, height), 1, 1 << 31),
        ((width, hardware.max_height + 1), 1, 1 << 31),
        ((width, height), 0, needed),
        ((width, height), 3, needed),
        ((14, height), 2, needed),
        ((width, 28), 4, needed),
        ((width, height), 1, needed - PAGE),
    ]:
        driver.stop()
        driver.write("errors", **dict.fromkeys(ERRORS, 1))
        driver.write("frame_size", width=size[0], height=size[1])
        driver.write("grid", value=grid)
        driver.write("memory_size", pages=memory // PAGE)
        driver.write("control", enable=1)
        rig.send(clip(8, 8, 1)[0])
        assert (driver.flags("errors"), driver.flags("status")) == (["geometry"], [])

    # Enough for one pass on the finest level, but not for two.
    driver.stop()
    driver.write("errors", geometry=1)
    driver.write("level0", passes=2)
    driver.write("memory_size", pages=needed // PAGE)
    rig.allowed = range(ADDRESS, ADDRESS + needed)
    driver.write("control", enable=1, error_interrupt=1)
    for frame in clip(width, height, 2):
        rig.send(frame)
    rig.wait()
    assert (driver.flags("errors"), driver.flags("status")) == (["geometry"], ["running"])

    rig.start(*rig.size)
    rig.check(clip(*rig.size, 2))


@cocotb.test
@cocotb.parametrize(how=["reset", "stop"])
@core_test
def recovers_from_an_interruption(rig: Rig, how: str) -> None:
    *before, cut = clip(*rig.size, 3)
    rig.start(*rig.size)
    rig.queue(rows(before[0]) + rows(before[1]) + rows(cut)[:7])
    while not rig.driver.read("cycles"):
        pass
    rig.idle(random.randrange(100, 400))
    rig.drain()
    if how == "reset":
        rig.reset()
        assert rig.driver.flags("errors") == ["interrupted"]
    rig.queue(rows(cut)[7:])
    rig.start(*rig.size)
    rig.check(clip(*rig.size, 2))
    assert rig.driver.flags("errors") == []


@cocotb.test
@core_test
def drops_whole_frames_and_never_stalls(rig: Rig) -> None:
    def film(frames: list[Frame]) -> None:
        for frame in frames:
            for line in rows(frame):
                rig.queue([line])
                rig.idle(LINE_CLOCKS)

    frames = clip(*rig.size, 2 + IMAGE_SLOTS + SPARE_SLOTS + 1)
    rig.start(*rig.size, drop=True)
    rig.video_stalls = 0
    # No result is taken meanwhile, so the places for results and for pyramids all fill.
    rig.sink_is_open = False
    film(frames)
    rig.sink_is_open = True
    assert rig.driver.flags("errors") == ["overrun"]
    found = rig.collect_until_idle()
    taken, dropped = rig.driver.read("frames"), rig.driver.read("dropped")
    assert dropped > 0
    assert taken + dropped == len(frames)
    check_results(found, frames[:taken], rig.config)

    fresh = clip(*rig.size, 2)
    film(fresh)
    check_results([rig.collect()], fresh, rig.config)
    assert rig.video_stalls == 0


@cocotb.test
@core_test
def starts_with_no_processor(rig: Rig) -> None:
    layout, frames = rig.allow(*rig.size), clip(*rig.size, 5)
    if rig.built.settings.grid == 1:
        rig.allowed = range(ADDRESS, ADDRESS + Layout(rig.built, *rig.size).least_size)
    rig.reset(
        boot_enable=1, boot_width=rig.size[0], boot_height=rig.size[1], boot_address=ADDRESS, result_release=1
    )
    found = []
    for frame in frames:
        rig.queue(rows(frame))
    for index in range(len(frames) - 1):
        address = rig.next_result()
        assert address == ADDRESS + layout.results[index % 2]
        found.append(layout.decode(rig.read_memory(address, layout.result_bytes)))
    check_results(found, frames, rig.built)


@cocotb.test
@core_test
def counts_saturated_vectors(rig: Rig) -> None:
    flow = rig.config.formats.flow
    limit = 2.0 ** (flow.integer - 1)
    # On bare frames, the bias alone pulls the flow, and over-relaxation carries it past the reference.
    pulled = {"settings.reference": (flow.largest / 2**flow.fraction, 0), "settings.relaxation": 1.875}
    rig.config = rig.config.replace(pulled | {"settings.bias": 3.9 * rig.config.settings.smoothness})
    rig.start(*rig.size)
    for _ in range(2):
        rig.send(np.zeros(rig.size[::-1], np.uint8))
    found = rig.collect().flow / rig.config.settings.grid
    saturated = ((found == -limit) | (found == limit - 2.0**-flow.fraction)).any(axis=-1).sum()
    # Whether it gets there depends on the formats, so only a caller who knows them can insist.
    assert saturated >= bench_parameters().get("least_saturated", 0)
    assert rig.driver.read("saturations") == saturated


@cocotb.test
@cocotb.parametrize(channel=["r", "aw"])
@core_test
def reports_a_memory_that_stops_answering(rig: Rig, channel: str) -> None:
    frames = clip(*rig.size, 2)
    rig.start(*rig.size)
    rig.pause_memory(channel, True)
    for frame in frames:
        rig.queue(rows(frame))
    rig.idle(TIMEOUT_CLOCKS - 100)
    assert rig.driver.flags("errors") == []
    rig.idle(QUIET)
    assert rig.driver.flags("errors") == ["bus_timeout"]
    assert "bus_stalled" in rig.driver.flags("status")

    rig.pause_memory(channel, False)
    check_results([rig.collect()], frames, rig.config)
    assert rig.driver.flags("status") == ["running"]


def _start_streaming(rig: Rig) -> tuple[int, int]:
    """Start on frames whose result is far longer than the stream's queue, and return their size."""
    size = min(rig.config.hardware.strip, rig.config.hardware.max_width, 32) - 1, 16
    rig.stream = True
    rig.change({"settings.grid": 1, "settings.keep_state": False})
    rig.start(*size)
    return size


@cocotb.test
@core_test
def a_stream_waits_for_its_sink(rig: Rig) -> None:
    frames = clip(*_start_streaming(rig), 4)
    rig.sink_is_open = False
    for frame in frames:
        rig.queue(rows(frame))
    rig.await_stream()
    rig.idle(QUIET)
    assert rig.driver.read("results") == 0
    # A pass that stores nothing lets one frame more in. The chip model always stores its state.
    assert rig.driver.read("frames") == IMAGE_SLOTS + (not rig.config.chip)
    rig.sink_is_open = True
    check_results((rig.collect() for _ in frames[1:]), frames, rig.config)
    assert (rig.driver.flags("status"), rig.driver.read("results")) == (["running"], 3)
    assert not rig.dut.irq.value


@cocotb.test
@core_test
def a_stream_marks_a_result_that_a_bus_error_spoilt(rig: Rig) -> None:
    size = _start_streaming(rig)
    # With one pass, the first read already belongs to the pass that is streamed.
    rig.change({"levels.passes": [1]})
    rig.start(*size)
    frames = clip(*size, 3)
    rig.failing["read"] = rig.allowed
    for frame in frames:
        rig.queue(rows(frame))
    check_results([rig.collect()], frames[1:], rig.config)
    assert (rig.spoilt_results, rig.driver.flags("errors"), rig.driver.read("results")) == (1, ["bus"], 1)


@cocotb.test
@core_test
def a_stream_ends_spoilt_if_the_core_stops_while_the_sink_is_shut(rig: Rig) -> None:
    size = _start_streaming(rig)
    rig.sink_is_open = False
    for frame in clip(*size, 2):
        rig.queue(rows(frame))
    rig.await_stream()
    rig.driver.stop()
    rig.sink_is_open = True
    rig.idle(400)
    *before, last = rig.beats
    assert before[0].starts
    assert not any(beat.spoilt for beat in before)
    assert (last.starts, last.spoilt, last.ends_row) == (False, True, True)

    rig.start(*size)
    rig.check(clip(*size, 2))


@cocotb.test
@core_test
def a_stream_starts_with_no_processor(rig: Rig) -> None:
    """While the sink is shut, the spare pyramids fill too, and the last frame is dropped."""
    slots = IMAGE_SLOTS + SPARE_SLOTS
    width, height = rig.size
    frames = clip(width, height, slots + 1)
    rig.stream = True
    rig.sink_is_open = False
    rig.allow(width, height)
    address = ADDRESS | 1 << BOOT_STREAMS | 1 << BOOT_HAS_SPARES
    rig.reset(boot_enable=1, boot_drop=1, boot_width=width, boot_height=height, boot_address=address)
    while "running" not in rig.driver.flags("status"):
        pass
    for frame in frames:
        rig.send(frame)
        rig.idle(LINE_CLOCKS)
    rig.idle(QUIET)
    assert [rig.driver.read(name) for name in ("frames", "dropped")] == [slots, 1]
    rig.sink_is_open = True
    check_results([rig.collect()], frames[:2], rig.built)
    rig.driver.stop()


@cocotb.test
@core_test
def a_stream_wider_than_a_strip_is_refused(rig: Rig) -> None:
    driver, hardware = rig.driver, rig.config.hardware
    driver.write("grid", value=1)
    driver.write("memory_size", pages=1 << 19)
    widest = min(hardware.strip, hardware.max_width)
    too_wide = "stream_too_wide" if hardware.strip < hardware.max_width else "geometry"
    for width, errors, status in [(widest, [], ["running"]), (widest + 1, [too_wide], [])]:
        driver.stop()
        driver.write("frame_size", width=width, height=8)
        driver.write("control", enable=1, stream=1)
        rig.idle(400)
        assert (driver.flags("errors"), driver.flags("status")) == (errors, status)
