"""Drives the iCEBreaker's design. The host is the chip model's front end, and the board is its array."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.blocks.array import Cells, Relaxed
from seamflow_golden.engine import Pass, confidence
from seamflow_golden.errors import InputError, SeamflowError
from seamflow_golden.field import Field
from seamflow_golden.front_ends import chip
from seamflow_golden.schedule import field_of
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import Controls
from seamflow_hdl.array import CONTROLS
from seamflow_hdl.boards.array_loop import IDENTITY, RUN, LoopLayout, Register
from seamflow_hdl.boards.chip_array import progress_layout, terms_layout
from seamflow_hdl.boards.link import WORD_BYTES
from seamflow_hdl.core.registers import build_checksum

from ..payloads import from_words, interleave, pair_planes, red_links, split_state, to_words
from .link import SerialLink


class ArrayDriver:
    """A board that was built from `config`'s hardware and formats."""

    def __init__(self, link: SerialLink, config: Config) -> None:
        if link.read(Register.IDENTITY) != IDENTITY:
            raise SeamflowError("the board's design comes from another version of Seamflow; build it again")
        if link.read(Register.BUILD) != build_checksum(config):
            raise SeamflowError("the board was built with other hardware or formats; use its configuration")
        self._link, self._config = link, config
        self._layout = LoopLayout(config)
        self._entry_bytes = self._layout.entry_words * WORD_BYTES
        self._controls = Controls.of(config, 0)
        self._terms_on_board: dict[int, int] = {}

    def track(self, frames: Iterable[NDArray[np.uint8]]) -> Iterator[Field]:
        """A field for each consecutive pair of frames."""
        config = self._config
        # Gamma makes the discounts depend on the flow, so then the host has to step in after every pass.
        passes = config.level(0).passes
        passes_at_once = 1 if config.settings.violation_drive else passes
        relaxed = None
        for first, second in pairwise(frames):
            if first.shape != second.shape:
                raise InputError(f"a frame of shape {second.shape} follows frames of shape {first.shape}")
            self._set_up(*first.shape)
            if not config.settings.keep_state:
                relaxed = None
            for _ in range(passes // passes_at_once):
                flow = np.zeros((2, *first.shape), np.int32) if relaxed is None else relaxed.flow
                prepared = chip.prepare(first, second, flow, None, self._controls, config)
                self._send_terms(prepared.cells)
                self._run(passes_at_once, from_rest=relaxed is None)
                relaxed = self._read_progress(*first.shape)
            assert relaxed is not None
            codes = confidence(prepared, relaxed, config)
            yield field_of(Pass(relaxed.flow, relaxed.cuts, relaxed.state, codes, history=None), config)

    def _run(self, passes: int, from_rest: bool) -> None:
        self._link.write(Register.RUN, RUN.const({"passes": passes, "from_rest": from_rest}).as_bits())
        self._link.wait()

    def _set_up(self, height: int, width: int) -> None:
        self._config.check_size(width, height)
        size = {"columns": width, "height": height, "pairs": (width + 1) // 2 * height}
        controls = {name: getattr(self._controls, name) for name in CONTROLS}
        self._link.write(Register.SIZE, self._layout.size_layout.const(size).as_bits())
        self._link.write(Register.CONTROLS, self._layout.controls_layout.const(controls).as_bits())

    def _send_terms(self, cells: Cells) -> None:
        """Write the words of the plane of terms that differ from what the board holds."""
        planes = pair_planes(cells.terms.swapaxes(0, 1)) + red_links(cells.discounts)
        entries = to_words(terms_layout(self._config), planes)
        plane = b"".join(entry.to_bytes(self._entry_bytes, "little") for entry in entries)
        writes, next_address = [], None
        for address, word in enumerate(np.frombuffer(plane, "<u4").tolist()):
            if self._terms_on_board.get(address) != word:
                if address != next_address:
                    writes.append((Register.TERM_ADDRESS, address))
                writes.append((Register.TERM_WORD, word))
                self._terms_on_board[address], next_address = word, address + 1
        self._link.write_all(writes)

    def _read_progress(self, height: int, width: int) -> Relaxed:
        pairs = (width + 1) // 2 * height
        plane = np.frombuffer(self._link.read_memory(0, pairs * self._entry_bytes), f"V{self._entry_bytes}")
        entries = [int.from_bytes(entry.tobytes(), "little") for entry in plane]
        fields = from_words(progress_layout(self._config), entries, height)
        left_u, left_v, right_u, right_v, state, left_lines, right_lines, roughness = fields
        flow = np.stack([interleave(left_u, right_u), interleave(left_v, right_v)])[..., :width]
        lines = interleave(left_lines, right_lines)[:, :width]
        cuts = np.stack([lines & 1, lines & 2], axis=-1).astype(bool)
        return Relaxed(
            flow.astype(np.int32), cuts, split_state(state, self._config), roughness.astype(np.int32)
        )
