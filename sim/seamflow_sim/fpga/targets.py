"""The parts that `seamflow build` knows."""

from dataclasses import dataclass

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

from .synthesis import Family


@dataclass(frozen=True)
class Target:
    name: str
    device: str
    family: Family
    part: str
    """nextpnr's options for the device."""
    room: dict[str, int]
    """How many of each kind of cell it has."""
    mhz: float
    """The clock to meet, unless another is asked for."""
    preset: str
    """The configuration to build, unless another is asked for."""
    pins: str | None = None
    """A board's file in `constraints`. Without one, the design is routed alone, between registers."""
    block_ram_factor: int = 1
    """The routed design must also meet timing with its block RAMs this many times slower than nextpnr has them."""


_85F = {"luts": 83640, "flip_flops": 83640, "multipliers": 156, "block_rams": 208}
_25F = {"luts": 24288, "flip_flops": 24288, "multipliers": 28, "block_rams": 56}
_UP5K = {"luts": 5280, "flip_flops": 5280, "multipliers": 8, "block_rams": 30, "single_port_rams": 4}
_BG381 = "--package CABGA381 --speed"
# nextpnr's table gives the 5G part's block RAMs a third of the ordinary part's delays, which looks like an error.
ECPIX5 = Target(
    "ecpix5",
    "LFE5UM5G-85F-8BG554",
    "ecp5",
    "--um5g-85k --package CABGA554 --speed 8",
    _85F,
    75,
    "default",
    block_ram_factor=3,
)
_TARGETS = (
    Target("ecp5-85f-8", "LFE5U-85F-8BG381", "ecp5", f"--85k {_BG381} 8", _85F, 130, "default"),
    Target("ecp5-85f-6", "LFE5U-85F-6BG381", "ecp5", f"--85k {_BG381} 6", _85F, 75, "default"),
    Target("ecp5-25f-6", "LFE5U-25F-6BG381", "ecp5", f"--25k {_BG381} 6", _25F, 65, "small"),
    ECPIX5,
    Target("ulx3s-85f", "LFE5U-85F-6BG381", "ecp5", f"--85k {_BG381} 6", _85F, 25, "small", "ulx3s.lpf"),
    Target(
        "icebreaker", "iCE40UP5K-SG48", "ice40", "--up5k --package sg48", _UP5K, 12, "chip", "icebreaker.pcf"
    ),
)
TARGETS = {target.name: target for target in _TARGETS}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"there is no target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]


def target_for(config: Config) -> Target:
    """The first target whose preset has this hardware, or else the largest part."""
    fitting = (target for target in _TARGETS if Config.preset(target.preset).hardware == config.hardware)
    return next(fitting, _TARGETS[0])
