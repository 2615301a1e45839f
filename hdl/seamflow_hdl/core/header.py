"""The C header: the registers, the memory layout, and a decoder for results."""

import jinja2

from seamflow_golden.spec.config import SMALLEST_LEVEL, Config

from .layout import FULL_CONFIDENCE, IMAGE_SLOTS, PAGE, SPARE_SLOTS, Record
from .registers import Access, registers


def c_header(config: Config) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("seamflow.h.jinja").render(
        config=config,
        registers=registers(config),
        record=Record.of(config),
        Access=Access,
        page=PAGE,
        image_slots=IMAGE_SLOTS,
        spare_slots=SPARE_SLOTS,
        full_confidence=FULL_CONFIDENCE,
        smallest_level=SMALLEST_LEVEL,
    )
