"""The `board` engine over Ethernet: the host's end of `seamflow_hdl.udp_protocol`."""

from .engine import track, track_over

__all__ = ["track", "track_over"]
