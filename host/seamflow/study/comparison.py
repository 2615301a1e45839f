"""Run the float and fixed models side by side, with the RTL, the clean-up and the peers."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import tee
from typing import Any

import numpy as np

from seamflow import cleanup
from seamflow.api import choose_engine
from seamflow.io.flow_files import Flow
from seamflow.study import peers
from seamflow.study.bounds import Bounds
from seamflow.study.gallery import Gallery
from seamflow.study.samples import Sample, fields
from seamflow.study.scores import Tally, steps
from seamflow.study.signals import usage_table
from seamflow_golden import schedule
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.usage import Usage

Report = dict[str, Any]
"""What report.json holds."""


def compare(
    samples: Iterable[Sample],
    config: Config,
    bounds: Bounds | None = None,
    *,
    rtl: bool = False,
    clean: bool = True,
    gallery: Gallery | None = None,
) -> Report:
    """Score every method on every sample, a pair at a time. `gallery` is offered each pair's results."""
    bounds = bounds or Bounds()
    usage: dict[str, Usage] = {}
    engines = {"float": choose_engine("float", config)}
    engines["fixed"] = partial(schedule.track, config=config, usage=usage)
    if rtl:
        engines["rtl"] = choose_engine("rtl", config)
    samples, *copies = tee(samples, 1 + len(engines))
    totals: dict[str, Tally] = defaultdict(Tally)
    pairs: list[dict[str, Any]] = []
    for sample, *results in zip(samples, *map(fields, engines.values(), copies), strict=True):
        bounds.check_truth(sample.truth is not None)
        found = dict(zip(engines, results, strict=True))
        flows = _flows(sample, found, clean)
        tallies = {method: _tally(method, sample, found, flows) for method in flows}
        for method, tally in tallies.items():
            totals[method].absorb(tally)
        height, width = sample.first.shape
        pair = {"name": sample.name, "width": width, "height": height, "methods": _scores(tallies)}
        if rtl:
            pair |= {
                "rtl_mismatches": _mismatches(found["rtl"], found["fixed"]),
                "cycles": found["rtl"].cycles,
            }
        if gallery:
            gallery.offer(len(pairs), pair["methods"]["fixed"]["mean_distance"], sample, found, flows)
        pairs.append(pair)

    methods = _scores(totals)
    failures = bounds.breaches(methods["fixed"], methods["float"])
    if wrong := sum(pair.get("rtl_mismatches", 0) for pair in pairs):
        failures.append(f"the RTL differs from the fixed model at {wrong:,} pixels")
    return {
        "methods": methods,
        "signals": usage_table(config.formats, usage),
        "bounds": bounds.limits,
        "failures": failures,
        "pairs": pairs,
        "config": config.model_dump(mode="json"),
    }


def _flows(sample: Sample, found: dict[str, Field], clean: bool) -> dict[str, Flow]:
    flows = {name: field.flow for name, field in found.items()}
    for name in ("float", "fixed") if clean else ():
        field = found[name]
        flows[f"{name}, cleaned"] = cleanup.clean(
            sample.first, sample.second, field.flow, field.lines, field.confidence
        )
    if min(sample.first.shape) >= peers.SMALLEST_SIDE:
        flows |= {name: method(sample.first, sample.second) for name, method in peers.PEERS.items()}
    return flows


def _tally(method: str, sample: Sample, found: dict[str, Field], flows: dict[str, Flow]) -> Tally:
    tally, flow = Tally(), flows[method]
    if sample.truth is not None:
        lines = found[method].lines if method in found else None
        tally.against_truth(
            flow, steps(flow) > peers.LINE_STEP if method in peers.PEERS else lines, sample.truth
        )
    if not method.startswith("float"):
        tally.against_float(flow, flows["float, cleaned" if method.endswith("cleaned") else "float"])
        if method in found:
            tally.against_float_lines(found[method].lines, found["float"].lines)
    return tally


def _scores(tallies: dict[str, Tally]) -> dict[str, dict[str, float]]:
    return {method: tally.scores() for method, tally in tallies.items()}


def _mismatches(one: Field, other: Field) -> int:
    """Pixels whose flow, lines or confidence differ."""
    differs = ((one.flow != other.flow) | (one.lines != other.lines)).any(-1)
    return int(np.count_nonzero(differs | (one.confidence != other.confidence)))
