"""A comparison as tables for the terminal, and as one self-contained page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich import box
from rich.console import Console
from rich.table import Table

from seamflow.study import gallery, peers, scores
from seamflow.study.bounds import MEANINGS
from seamflow.study.comparison import Report
from seamflow_golden.spec.config import Config


class Column(NamedTuple):
    group: str
    title: str
    style: str


COLUMNS = {
    "endpoint_error": Column("Against the truth", "endpoint error, px", ".4f"),
    "angular_error": Column("Against the truth", "angular, deg", ".2f"),
    "outlier_share": Column("Against the truth", "outliers", ".2%"),
    "boundary_f_measure": Column("Against the truth", "lines, F", ".3f"),
    "outliers_among_sure": Column("Confidence over 0.5", "sure vectors that are outliers", ".2%"),
    "sure_among_right": Column("Confidence over 0.5", "right vectors that are sure", ".1%"),
    "mean_distance": Column("Against float", "mean, px", ".4f"),
    "p99_distance": Column("Against float", "99%, px", ".3f"),
    "max_distance": Column("Against float", "max, px", ".2f"),
    "line_f_measure": Column("Against float", "lines, F", ".3f"),
}


def cell(values: Mapping[str, float], key: str) -> str:
    return format(values[key], COLUMNS[key].style) if key in values else ""


def groups(report: Report) -> dict[str, list[str]]:
    """The columns that have a value in them, under their headings."""
    found: dict[str, list[str]] = {}
    for key, column in COLUMNS.items():
        if any(key in values for values in report["methods"].values()):
            found.setdefault(column.group, []).append(key)
    return found


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*titles, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False).print(table, "")


def print_report(report: Report) -> None:
    for heading, keys in groups(report).items():
        rows = [
            [method, *(cell(values, key) for key in keys)] for method, values in report["methods"].items()
        ]
        print_table([heading, *(COLUMNS[key].title for key in keys)], (row for row in rows if any(row[1:])))
    print_table(
        ["Signal", "format", "bits used", "true peak", "integer bits needed", "saturations"],
        (
            [
                name,
                row["format"],
                f"{row['bits_used']} of {row['bits']}",
                f"{row['peak']:.3g}",
                row["integer_bits_needed"],
                f"{row['saturations']:,}",
            ]
            for name, row in report["signals"].items()
        ),
    )
    if len(levels := report["levels"]) > 1:
        print_table(
            ["After level", *(str(row["level"]) for row in levels)],
            [["px from float", *(cell(row, "mean_distance") for row in levels)]],
        )


def page(report: Report, pictures: gallery.Gallery) -> str:
    templates = Environment(
        loader=PackageLoader("seamflow.study", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html.jinja").render(
        **report,
        toml=Config.model_validate(report["config"]).to_toml(),
        exhibits=pictures.exhibits,
        groups=groups(report),
        columns=COLUMNS,
        cell=cell,
        meanings=MEANINGS,
        gallery=gallery,
        peers=peers,
        scores=scores,
    )
