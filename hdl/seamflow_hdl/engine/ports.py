"""The pass engine's interface, and the words that cross it.

A *pair* is two pixels side by side, the left one in an even column. Streams run in raster order over one
vertical strip. In a strip of odd width the last pair of each row has a right pixel that is ignored on the
way in and zero on the way out.
"""

from amaranth.hdl import Shape, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import CONFIDENCE_BITS, Config
from seamflow_golden.spec.controls import level_controls, shared_controls


def vector_layout(config: Config) -> data.StructLayout:
    return data.StructLayout({"u": signed(config.formats.flow.bits), "v": signed(config.formats.flow.bits)})


def term_layout(config: Config) -> data.StructLayout:
    """A pixel's gain G and offset c."""
    gain, offset = config.formats.gain, signed(config.formats.offset.bits)
    return data.StructLayout({"gxx": gain, "gxy": signed(gain), "gyy": gain, "cu": offset, "cv": offset})


def controls_layout(config: Config) -> data.StructLayout:
    controls = shared_controls(config) | level_controls(config)
    return data.StructLayout(
        {name: Shape(control.bits, control.signed) for name, control in controls.items()}
    )


def second_pixels(config: Config) -> int:
    """Pixels in a beat of the second image. The warp needs more columns than the strip has, in the same time."""
    return 2 if config.chip else 4


def second_columns(config: Config) -> int:
    """The most columns of the second image that a job may bring: the strip, the reach and alignment."""
    return config.hardware.strip + (0 if config.chip else 2 * config.hardware.reach_x + 8)


def job_layout(config: Config) -> data.StructLayout:
    """One pass over one strip of one level."""
    hardware = config.hardware
    column = range(hardware.max_width + 1)
    return data.StructLayout(
        {
            # Of the whole level, in pixels.
            "width": column,
            "height": range(hardware.max_height + 1),
            # The strip's first column, which is even, and its width, which is odd only at the level's edge.
            "origin": column,
            "columns": range(hardware.strip + 1),
            # The second image's rows start at a multiple of 4 and cover at least what the level has of
            # [origin - reach_x, origin + columns + reach_x). The chip model has no warp and ignores these:
            # it takes the strip's own columns.
            "second_origin": column,
            "second_beats": range(second_columns(config) // second_pixels(config) + 1),
            # 0 is the finest. It scales the reference motion.
            "level": range(hardware.levels),
            # Set for every strip of the first pass over two frames, which is at the coarsest level.
            "first_pass": 1,
            "controls": controls_layout(config),
        }
    )


def state_shape(config: Config) -> Shape:
    """The line units of a pair, which only the chip model carries from pass to pass. Zero is at rest."""
    return unsigned(4 * config.formats.line.bits if config.chip else 0)


def prior_layout(config: Config) -> data.StructLayout:
    return data.StructLayout(
        {"flow": data.ArrayLayout(vector_layout(config), 2), "state": state_shape(config)}
    )


def result_layout(config: Config) -> data.StructLayout:
    # Bit 0 of `lines` is the link to the right, bit 1 the link below. All ones is a confidence of 1.
    mark = data.StructLayout({"lines": 2, "confidence": CONFIDENCE_BITS})
    return data.StructLayout({**prior_layout(config).members, "marks": data.ArrayLayout(mark, 2)})


def engine_signature(config: Config) -> wiring.Signature:
    """The engine works on `job` while it is valid, and accepts it once the last result has left.

    Each job takes `height` rows from `first`, `second` and `prior`, and gives as many to `result`. The
    engine reads `second` up to `reach_y + 2` rows ahead of the others. Any stream may stall for any time.

    The pyramid model remembers the passes since the last `first_pass`. For that, a pass's strips must come from
    left to right, and neighbours must overlap by `2 * config.halo` columns.
    """
    return wiring.Signature(
        {
            "job": In(stream.Signature(job_layout(config))),
            "first": In(stream.Signature(data.ArrayLayout(8, 2))),
            "second": In(stream.Signature(data.ArrayLayout(8, second_pixels(config)))),
            "prior": In(stream.Signature(prior_layout(config))),
            "result": Out(stream.Signature(result_layout(config))),
        }
    )
