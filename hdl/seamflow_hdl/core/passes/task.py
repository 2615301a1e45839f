"""What the sequencer asks of the mover."""

from amaranth.lib import data

from ...engine.ports import controls_layout
from ..sizing import Sizing


def strip_layout(sizing: Sizing) -> data.StructLayout:
    """Columns of a level. A span is one less than a width, so a strip covers origin to origin + span."""
    return data.StructLayout(
        {
            "origin": sizing.column,
            "span": sizing.strip_column,
            # What is left of the strip without its halos, whose results are wrong and are thrown away.
            "kept_origin": sizing.column,
            "kept_span": sizing.strip_column,
            "leftmost": 1,
            "rightmost": 1,
        }
    )


def task_layout(sizing: Sizing) -> data.StructLayout:
    """One pass over one strip."""
    return data.StructLayout(
        {
            "level": range(sizing.levels),
            "last_column": sizing.column,
            "last_row": sizing.row,
            "strip": strip_layout(sizing),
            # The offsets of the planes that the pass reads, and of those that it writes.
            "first": sizing.offset,
            "second": sizing.offset,
            "prior": sizing.offset,
            "flow": sizing.offset,
            "marks": sizing.offset,
            # It is the first pass towards its result.
            "opening": 1,
            # The pass starts from zero; or from the flow of the next coarser level.
            "from_rest": 1,
            "from_coarser": 1,
            # The pass makes the result; its flow goes to memory; its flow goes to the result stream.
            "final": 1,
            "stored": 1,
            "streamed": 1,
            "controls": controls_layout(sizing.config),
        }
    )
