"""The core as a module of a LiteX SoC."""

import json
from pathlib import Path
from typing import NamedTuple

from amaranth.lib.wiring import In
from litex.gen import LiteXModule
from litex.soc.cores.cpu import CPUNone
from litex.soc.integration.soc import SoC, SoCRegion
from litex.soc.interconnect import axi, stream
from litex.soc.interconnect.csr_eventmanager import EventManager, EventSourceLevel
from migen import Cat, ClockDomainsRenamer, ClockSignal, Constant, If, Instance, Mux, ResetSignal, Signal

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.core import Core, c_header
from seamflow_hdl.core.registers import OFFSET_BITS
from seamflow_sim import cache

from .memory_bridge import MemoryBridge, axi_signals

NAME = "seamflow"
"""Of the bus region and the interrupt. LiteX finds an interrupt by the SoC's attribute of the same name."""
MODULE = "seamflow_core"
WIDEST_BUS = 128
_REGISTER_SIGNALS = {
    "aw": ("addr", "valid", "ready"),
    "w": ("data", "strb", "valid", "ready"),
    "b": ("resp", "valid", "ready"),
    "ar": ("addr", "valid", "ready"),
    "r": ("data", "resp", "valid", "ready"),
}


class _Port(NamedTuple):
    name: str
    is_input: bool
    bits: int


class _Exported(NamedTuple):
    verilog: Path
    ports: list[_Port]


def _export(config: Config) -> _Exported:
    def make(folder: Path) -> None:
        core = Core(config)
        (folder / f"{MODULE}.v").write_text(export.verilog(core, MODULE))
        ports = [_Port(port, flow == In, len(signal)) for port, (signal, flow) in export.ports(core).items()]
        (folder / "ports.json").write_text(json.dumps(ports))

    folder = cache.folder("litex-cores", cache.design_key(config), make)
    ports = [_Port(*port) for port in json.loads((folder / "ports.json").read_text())]
    return _Exported(folder / f"{MODULE}.v", ports)


class Seamflow(LiteXModule):
    """Adds the core to `soc`, which must have its DRAM already. Assign it to `soc.seamflow`.

    `video` takes grey pixels in the clock domain `video_domain`, the leftmost in the lowest byte of `data`.
    `first` marks a frame's first beat, and `last` each row's last.

    `results` gives two vectors a beat while the core's `control.stream` is set, marked in the same way.
    Its `spoilt` is high on the last beat of a result that a fault has spoilt.

    The core runs in the system's clock, with its registers at `origin`. `config` is its configuration as built.
    """

    def __init__(
        self,
        soc: SoC,
        config: Config | None = None,
        *,
        pixels_per_beat: int = 2,
        video_domain: str = "sys",
    ) -> None:
        if not hasattr(soc, "sdram"):
            raise InputError("the core needs DRAM; call the SoC's add_sdram first")
        if pixels_per_beat not in (1, 2):
            raise InputError(f"pixels_per_beat must be 1 or 2, not {pixels_per_beat!r}")
        crossbar = soc.sdram.crossbar
        if (port_bits := crossbar.controller.data_width) > WIDEST_BUS:
            raise InputError(
                f"the DRAM's ports have {port_bits} bits, and the core's bus at most {WIDEST_BUS}; "
                "give the DRAM's PHY fewer byte lanes, with LiteDRAM's PHYPadsReducer"
            )
        self.memory = MemoryBridge(crossbar)
        self.config = (config or Config()).replace({"hardware.bus_bits": self.memory.bus.data_width})
        exported = _export(self.config)
        soc.platform.add_source(str(exported.verilog), copy=True)
        # The SoC gets its builder later. As an attribute, LiteX would take the SoC itself for a submodule.
        self._find_builder = lambda: getattr(soc, "builder", None)

        self._wires = axi_signals(self.memory.bus)
        self._add_registers(soc)
        self._add_interrupt(soc)
        self._add_video(pixels_per_beat, video_domain)
        self._add_results(next(port.bits for port in exported.ports if port.name == "m_axis_tdata"))
        self._add_instance(exported.ports)

    def _add_registers(self, soc: SoC) -> None:
        bus = axi.AXILiteInterface(data_width=32)
        # Without a processor, LiteX would choose address 0, where it later puts its own registers.
        origin = soc.mem_map.get(NAME, 0x8000_0000 if isinstance(soc.cpu, CPUNone) else None)
        soc.bus.add_slave(NAME, bus, SoCRegion(origin, size=1 << OFFSET_BITS, cached=False))
        self.origin = soc.bus.regions[NAME].origin
        for channel, signals in _REGISTER_SIGNALS.items():
            for signal in signals:
                self._wires[f"s_axil_{channel}{signal}"] = getattr(getattr(bus, channel), signal)

    def _add_interrupt(self, soc: SoC) -> None:
        self.ev = EventManager()
        self.ev.attention = EventSourceLevel(description="A result waits, or an error is set.")
        self.ev.finalize()
        self._wires["irq"] = self.ev.attention.trigger
        if soc.irq.enabled:
            soc.irq.add(NAME, use_loc_if_exists=True)

    def _add_video(self, pixels_per_beat: int, domain: str) -> None:
        self.video = pairs = stream.Endpoint([("data", 8 * pixels_per_beat)])
        if pixels_per_beat == 1:
            self.pairing = ClockDomainsRenamer(domain)(PixelPairs(self.video))
            pairs = self.pairing.source
        self.crossing = stream.ClockDomainCrossing(pairs.description, cd_from=domain, cd_to="sys", depth=16)
        self.comb += pairs.connect(self.crossing.sink)
        beats = self.crossing.source
        self._wires |= {
            "s_axis_tdata": beats.data,
            "s_axis_tuser": beats.first,
            "s_axis_tlast": beats.last,
            "s_axis_tvalid": beats.valid,
            "s_axis_tready": beats.ready,
        }

    def _add_results(self, data_bits: int) -> None:
        self.results = beats = stream.Endpoint([("data", data_bits), ("spoilt", 1)])
        user = Signal(2)
        self.comb += Cat(beats.first, beats.spoilt).eq(user)
        self._wires |= {
            "m_axis_tdata": beats.data,
            "m_axis_tuser": user,
            "m_axis_tlast": beats.last,
            "m_axis_tvalid": beats.valid,
            "m_axis_tready": beats.ready,
        }

    def _add_instance(self, ports: list[_Port]) -> None:
        """Of the inputs that have no wire, such as the boot straps, none is wanted high."""
        connections = {"i_clk": ClockSignal(), "i_rst": ResetSignal()}
        for port in ports:
            if port.is_input:
                wire = self._wires.get(port.name)
                connections[f"i_{port.name}"] = Constant(0, port.bits) if wire is None else wire[: port.bits]
            else:
                connections[f"o_{port.name}"] = self._wires.get(port.name, Signal(port.bits))
        self.specials += Instance(MODULE, **connections)

    def do_finalize(self) -> None:
        """Leave the C header among those that LiteX generates."""
        if builder := self._find_builder():
            header = Path(builder.generated_dir, f"{MODULE}.h")
            header.parent.mkdir(parents=True, exist_ok=True)
            header.write_text(c_header(self.config))


class PixelPairs(LiteXModule):
    """Joins the single pixels of `sink` into pairs. A row's odd last pixel leaves alone."""

    def __init__(self, sink: stream.Endpoint) -> None:
        self.source = source = stream.Endpoint([("data", 16)])
        held, held_pixel, held_first = Signal(), Signal(8), Signal()
        # A new frame never pairs up with what a broken one left behind.
        is_right = held & ~sink.first
        self.comb += [
            source.valid.eq(sink.valid & (is_right | sink.last)),
            source.data.eq(Cat(Mux(is_right, held_pixel, sink.data), sink.data)),
            source.first.eq(Mux(is_right, held_first, sink.first)),
            source.last.eq(sink.last),
            sink.ready.eq(source.ready),
        ]
        self.sync += If(
            sink.valid & sink.ready,
            held.eq(~source.valid),
            held_pixel.eq(sink.data),
            held_first.eq(sink.first),
        )
