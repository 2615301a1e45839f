"""The LiteX module in other people's SoCs, and the sources of the ECPIX-5 design."""

import os
import random
import re
import subprocess
from ipaddress import IPv4Address

import pytest
from litedram.core.refresher import RefreshTimer
from litedram.modules import MT41K256M16
from litedram.phy.model import SDRAMPHYModel
from litex.soc.integration.builder import Builder
from litex.soc.integration.soc_core import SoCMini
from litex_boards.targets.radiona_ulx3s import BaseSoC
from migen import ClockDomain, Instance, Module, run_simulation
from tiny_core import TINY

from seamflow.cli import app
from seamflow_golden.errors import InputError, SeamflowError
from seamflow_hdl.udp_protocol import narrow
from seamflow_litex import Seamflow
from seamflow_litex.dram_model import phy_model
from seamflow_litex.simulated import SimulatedPlatform
from seamflow_litex.system import register_done
from seamflow_sim import litex_designs


def bare_soc(phy=None):
    soc = SoCMini(SimulatedPlatform(), 50e6)
    phy = phy or phy_model("sdram", 50e6, 32 << 20)
    soc.add_sdram(phy=phy, module=phy.module, with_soc_interconnect=False)
    return soc


def test_a_boards_own_soc_gets_the_core_its_registers_and_its_header(tmp_path):
    soc = BaseSoC(device="LFE5U-85F", integrated_rom_size=0x20000)
    soc.seamflow = Seamflow(soc, TINY)
    Builder(soc, output_dir=tmp_path, compile_software=False, compile_gateware=False).build()

    generated = tmp_path / "software/include/generated"
    assert "#define SEAMFLOW_BASE 0x80000000" in (generated / "mem.h").read_text()
    assert "SEAMFLOW_INTERRUPT" in (generated / "soc.h").read_text()
    assert "seamflow_ev_enable_write" in (generated / "csr.h").read_text()
    # LiteX's names and the core's must not clash.
    headers = [f"-include{generated / name}" for name in ("mem.h", "soc.h", "seamflow_core.h")]
    subprocess.run(["cc", "-Werror", "-fsyntax-only", *headers, "-xc", os.devnull], check=True)
    assert re.search(r"output \[31:0\] m_axi_wdata", (tmp_path / "gateware/seamflow_core.v").read_text())
    assert "seamflow_core.v" in (tmp_path / "gateware/radiona_ulx3s.ys").read_text()


def simulate(core, make_processes, clocks):
    """Run the module's own logic. The processes stand in for the core, and are given its ports by name."""
    top = Module()
    top.submodules += core
    top.clock_domains += [ClockDomain(name) for name in clocks]
    fragment = top.get_fragment()
    (instance,) = [special for special in fragment.specials if isinstance(special, Instance)]
    fragment.specials.remove(instance)
    run_simulation(fragment, make_processes({item.name: item.expr for item in instance.items}), clocks)


def test_single_pixels_from_another_clock_reach_the_core_in_pairs():
    core = Seamflow(bare_soc(), TINY, pixels_per_beat=1, video_domain="camera")
    # A frame that breaks off after one pixel, and then one with a row of three pixels and a row of two.
    pixels = [(9, 1, 0), (1, 1, 0), (2, 0, 0), (3, 0, 1), (4, 0, 0), (5, 0, 1)]
    beats, stalls = [], random.Random(0)

    def camera():
        for values in pixels:
            for signal, value in zip(
                (core.video.data, core.video.first, core.video.last), values, strict=True
            ):
                yield signal.eq(value)
            yield core.video.valid.eq(1)
            yield
            while not (yield core.video.ready):
                yield
        yield core.video.valid.eq(0)

    def intake(ports):
        for _ in range(30):
            yield ports["s_axis_tready"].eq(stalls.random() < 0.5)
            yield
            if (yield ports["s_axis_tvalid"] & ports["s_axis_tready"]):
                beats.append((yield [ports[f"s_axis_t{name}"] for name in ("data", "user", "last")]))

    simulate(core, lambda ports: {"camera": camera(), "sys": intake(ports)}, {"camera": 7, "sys": 10})
    assert beats == [[0x0201, 1, 0], [0x0303, 0, 1], [0x0504, 0, 1]]


def test_the_result_stream_has_the_cores_beats_and_marks():
    core, seen = Seamflow(bare_soc(), TINY), []
    results = core.results

    def drive(ports):
        for user, last in [(0b01, 0), (0b10, 1)]:
            yield [ports["m_axis_tuser"].eq(user), ports["m_axis_tlast"].eq(last), results.ready.eq(last)]
            yield [ports["m_axis_tdata"].eq(1 << 79), ports["m_axis_tvalid"].eq(1)]
            yield
            assert (yield [results.valid, results.data, ports["m_axis_tready"]]) == [1, 1 << 79, last]
            seen.append((yield [results.first, results.spoilt, results.last]))

    simulate(core, drive, {"sys": 10})
    assert seen == [[1, 0, 0], [0, 1, 1]]


def test_what_the_module_cannot_do_is_refused():
    with pytest.raises(InputError, match="add_sdram"):
        Seamflow(SoCMini(SimulatedPlatform(), 50e6), TINY)
    with pytest.raises(InputError, match="ports have 256 bits"):
        Seamflow(bare_soc(SDRAMPHYModel(MT41K256M16(100e6, "1:4"), data_width=32)), TINY)
    with pytest.raises(InputError, match="1 or 2"):
        Seamflow(bare_soc(), TINY, pixels_per_beat=4)


def test_the_ecpix5_design_has_its_bios_pins_clocks_and_address():
    if not litex_designs.has_riscv_compiler():
        pytest.skip("there is no RISC-V compiler")
    sources = litex_designs.ecpix5(narrow(TINY), IPv4Address("127.1.2.3"), 4321)
    rom = b"".join(int(word, 16).to_bytes(4, "little") for word in sources["top_rom.init"].split())
    assert b"Read leveling" in rom
    assert 'LOCATE COMP "eth_clocks_rx" SITE "E11"' in sources["top.lpf"]
    assert 'FREQUENCY PORT "eth_clocks_rx" 125.0 MHz' in sources["top.lpf"]
    assert f"'d{int(IPv4Address('127.1.2.3'))}" in sources["top.v"]
    assert "'d4321" in sources["top.v"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ecpix5 --address board.example", "IP:PORT"),
        ("ecpix5 --address 127.0.0.1:0", "1 to 65535"),
        ("ecpix5 --address 127.0.0.1", "no board can be reached"),
        ("ecpix5 --mhz 100", "75 MHz"),
        ("ecpix5 --top engine", "whole core"),
        ("ecp5-25f-6 --address 127.0.0.1", "no network"),
        ("ecpix5", "apt install gcc-riscv64-unknown-elf"),
    ],
)
def test_build_refuses_at_once_and_writes_nothing(options, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SeamflowError, match=cause):
        app(["build", *options.split(), "-o", str(tmp_path / "out")], standalone_mode=False)
    assert not (tmp_path / "out").exists()


def test_a_timer_with_a_registered_done_ends_on_the_same_clocks():
    both = Module()
    stock, registered = RefreshTimer(5), RefreshTimer(5)
    register_done(registered)
    both.submodules += stock, registered
    chance, ends = random.Random(1), []

    def bench():
        for _ in range(200):
            wait = chance.random() < 0.9
            yield [stock.wait.eq(wait), registered.wait.eq(wait)]
            yield
            ends.append(((yield stock.done), (yield registered.done)))

    run_simulation(both, bench())
    assert set(ends) == {(0, 0), (1, 1)}
