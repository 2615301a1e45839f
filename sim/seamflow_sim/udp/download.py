"""Reads a stretch of the board's memory, with many blocks under way at once."""

from collections import deque
from functools import partial
from itertools import groupby

from seamflow_hdl.udp_protocol import BLOCK_BYTES, MOST_BLOCKS, Operation

from .exchange import Exchange, Reply

MOST_REQUESTS = 8
"""Under way at once. Their blocks fit the smallest receive buffer that systems give a socket."""


class Download:
    """`count` bytes from `address`, which must not change until it is `finished`."""

    def __init__(self, exchange: Exchange, address: int, count: int) -> None:
        self._exchange, self._count = exchange, count
        self._addresses = addresses = range(address, address + count, BLOCK_BYTES)
        self._blocks: dict[int, bytes] = {}
        self._unasked = deque(
            addresses[start:][:MOST_BLOCKS] for start in range(0, len(addresses), MOST_BLOCKS)
        )
        self._under_way = 0

    @property
    def finished(self) -> bool:
        return not self._unasked and not self._under_way

    def contents(self) -> bytes:
        return b"".join(self._blocks[address] for address in self._addresses)[: self._count]

    def send(self) -> None:
        while self._unasked and self._under_way < MOST_REQUESTS:
            addresses = self._unasked.popleft()
            self._exchange.tell(Operation.FETCH, addresses[0], len(addresses))
            self._exchange.expect(partial(self._store, addresses), partial(self._conclude, addresses))
            self._under_way += 1

    def _store(self, addresses: range, reply: Reply) -> bool:
        if reply.value in addresses and len(reply.block) == BLOCK_BYTES:
            self._blocks[reply.value] = reply.block
        is_last = reply.value == addresses[-1]
        if is_last:
            self._conclude(addresses)
        return is_last

    def _conclude(self, addresses: range) -> None:
        """No more will come of this request, so ask again for each run of blocks that it has not brought."""
        self._under_way -= 1
        for arrived, run in groupby(addresses, self._blocks.__contains__):
            if not arrived:
                lost = list(run)
                self._unasked.append(range(lost[0], lost[-1] + 1, BLOCK_BYTES))
