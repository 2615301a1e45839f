"""The core's AXI ports, each as its master sees it."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..registers import OFFSET_BITS
from ..sizing import PAIR, Sizing

ID_BITS = 2
BOOT_STREAMS = 0
BOOT_HAS_SPARES = 1
"""Bits of `boot_address` that ask for the result stream, and that say the memory holds the spare pyramids.

The address is a multiple of 4096, so they are free. As ports, they would float wherever they were left out.
"""


def _channel(name: str, flow: wiring.Flow, **widths: int) -> dict[str, wiring.Member]:
    """An AXI channel: these signals and `valid` in the direction `flow`, and `ready` against it."""
    members = {name + signal: flow(width) for signal, width in (widths | {"valid": 1}).items()}
    return members | {f"{name}ready": flow.flip()(1)}


def video_signature() -> wiring.Signature:
    return wiring.Signature(_channel("t", Out, data=PAIR.size, user=1, last=1))


def result_signature(sizing: Sizing) -> wiring.Signature:
    """Bit 0 of `tuser` marks a result's first beat. Bit 1 says that the result is spoilt."""
    return wiring.Signature(_channel("t", Out, data=sizing.streamed_layout.size, user=2, last=1))


def lite_signature() -> wiring.Signature:
    return wiring.Signature(
        _channel("aw", Out, addr=OFFSET_BITS)
        | _channel("w", Out, data=32, strb=4)
        | _channel("b", In, resp=2)
        | _channel("ar", Out, addr=OFFSET_BITS)
        | _channel("r", In, data=32, resp=2)
    )


def memory_signature(sizing: Sizing) -> wiring.Signature:
    burst = {
        "id": ID_BITS,
        "addr": sizing.address_bits,
        "len": 8,
        "size": 3,
        "burst": 2,
        "cache": 4,
        "prot": 3,
    }
    return wiring.Signature(
        _channel("aw", Out, **burst)
        | _channel("w", Out, data=sizing.word_bits, strb=sizing.word_bits // 8, last=1)
        | _channel("b", In, id=ID_BITS, resp=2)
        | _channel("ar", Out, **burst)
        | _channel("r", In, id=ID_BITS, data=sizing.word_bits, resp=2, last=1)
    )


def boot_signature(sizing: Sizing) -> wiring.Signature:
    """Straps that are read as reset ends, and that fill in the registers for a design with no processor."""
    widths = {"enable": 1, "drop": 1, "width": 16, "height": 16, "address": sizing.address_bits}
    return wiring.Signature({name: Out(width) for name, width in widths.items()})
