"""What a host and a board on Ethernet agree on. docs/ecpix5.md describes the protocol.

The board only ever answers, and holds no timer. The host finds out from the answers what to send again.
"""

import enum
import struct

from seamflow_golden.spec.config import Config

VERSION = 1
DEFAULT_ADDRESS = "192.168.1.50"
DEFAULT_PORT = 5190

REQUEST = struct.Struct("<BBBxIIII")
"""The version, the operation, a register's offset, the session, a tag, and two arguments."""
REPLY = struct.Struct("<BBxxIIII")
"""The version, the `MemoryState`, the session, the request's tag, the next sequence number, and a value."""
CHECKSUM = struct.Struct("<I")
"""Every datagram ends with the CRC-32 of the rest."""
BLOCK_BYTES = 1440
"""The most video or memory in a datagram: whole words of DRAM that fit Ethernet's 1,500 bytes."""
MOST_BLOCKS = 15
"""Blocks that one `FETCH` can ask for."""
QUEUED_REPLIES = 32
"""Requests that the board can owe a reply. It leaves further ones unanswered."""
MEMORY_ADDRESS = 0x4000_0000
"""Where LiteX puts DRAM."""
ROW_MULTIPLE = 4
"""Rows of video are padded to a multiple of this many bytes."""


class Operation(enum.IntEnum):
    """`WRITE` and `VIDEO` change things, so their first argument is a sequence number that must come next."""

    STATUS = 0
    """The reply's value is the size of the memory. A request of another session or version gets this reply."""
    OPEN = 1
    """Start the request's session, if the first argument is the one that it replaces.

    The second has the index of a row's last pair of pixels in its low half, and of the last row in its high.
    """
    WRITE = 2
    """Write the second argument to the register."""
    VIDEO = 3
    """Pixels follow. There is a reply if the second argument is 1, and to the first of any refused in a row."""
    READ = 4
    """The reply's value is the register's."""
    FETCH = 5
    """Read memory from the first argument's address. The second counts blocks, each of which gets a reply."""


class MemoryState(enum.IntEnum):
    TRAINING = 0
    READY = 1
    FAILED = 2


def narrow(config: Config) -> Config:
    """The configuration as the board builds it, which gives the same results.

    Half the core's full rate keeps up with the network. Shorter line buffers leave block RAM for the rest.
    """
    hardware = config.hardware
    changes = {
        "bus_bits": 128,
        "clocks_per_pair": max(hardware.clocks_per_pair, 2),
        "strip": min(hardware.strip, 500),
    }
    return config.replace({"hardware": changes})
