"""The board's end of `seamflow_hdl.udp_protocol`.

datagrams -> Requests --+--> VideoBuffer --> the core's video
                        +--> the core's registers
                        +--> Replies --> datagrams
                                ^
                               DRAM
"""

from litex.gen import LiteXModule
from migen import Signal

from ..core import Seamflow
from ..network import Port
from .replies import Replies
from .requests import Requests
from .video_buffer import VideoBuffer


class Link(LiteXModule):
    """Serves `core` at `udp_port`. `bus` is a master for the SoC's bus, and reaches only the core's registers."""

    def __init__(
        self, port: Port, udp_port: int, core: Seamflow, memory_state: Signal, memory_bytes: int
    ) -> None:
        self.video = VideoBuffer()
        self.requests = Requests(port.source, self.video, core.origin, memory_state, memory_bytes)
        self.replies = Replies(port.sink, udp_port, core.memory.add_reader(), memory_state)
        self.bus = self.requests.bus
        self.comb += [
            self.video.source.connect(core.video),
            self.requests.orders.connect(self.replies.orders),
            self.replies.session.eq(self.requests.session),
            self.replies.next_number.eq(self.requests.next_number),
        ]
