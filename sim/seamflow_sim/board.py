"""The `board` engine, for a board on a serial port."""

from collections.abc import Iterable, Iterator

import numpy as np
import serial
from numpy.typing import NDArray

from seamflow_golden.errors import SeamflowError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl.boards import BOARDS
from seamflow_hdl.boards.link import BAUD
from seamflow_hdl.boards.whole_core import WholeCore, memory_bytes

from .driver import Driver
from .serial_boards.array_driver import ArrayDriver
from .serial_boards.link import SerialLink


def track(
    frames: Iterable[NDArray[np.uint8]], config: Config, port: str, timeout: float = 5
) -> Iterator[Field]:
    """Run frames on the board at `port`, which is a device's name or any URL that pyserial knows."""
    try:
        connection = serial.serial_for_url(port, BAUD, write_timeout=timeout, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        raise SeamflowError(f"cannot open the serial port {port}: {error}") from error
    with connection:
        try:
            link = SerialLink(connection, timeout)
            if link.board >= len(BOARDS):
                raise SeamflowError(f"the board at {port} is one that this version of Seamflow does not know")
            board = BOARDS[link.board]
            config = board.narrow(config)
            if board.design is WholeCore:
                yield from Driver(link, config, capacity=memory_bytes(config)).track(frames, overlap=False)
            else:
                yield from ArrayDriver(link, config).track(frames)
        except serial.SerialException as error:
            raise SeamflowError(f"the serial port {port} failed: {error}") from error
