"""Run the float and fixed models side by side, with the RTL, the clean-up and the peers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat, tee
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from seamflow.api import choose_engine
from seamflow.overlap import overlapped, usual_threads
from seamflow.result import Result
from seamflow.segments import Segmenter
from seamflow.study import peers
from seamflow.study.bounds import Bounds
from seamflow.study.gallery import Gallery
from seamflow.study.levels import Trace, level_distances, traces
from seamflow.study.samples import Sample, through_engine
from seamflow.study.scores import Estimate, Tally, steps
from seamflow.study.signals import usage_table
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.usage import Usage

Report = dict[str, Any]
"""What report.json holds."""


class _Run(NamedTuple):
    """What the engines made of one pair."""

    sample: Sample
    floating: Trace
    fixed: Trace
    rtl: Field | None


class _Scored(NamedTuple):
    run: _Run
    estimates: dict[str, Estimate]
    tallies: dict[str, Tally]


def compare(
    samples: Iterable[Sample],
    config: Config,
    bounds: Bounds | None = None,
    *,
    rtl: bool = False,
    clean: bool = True,
    gallery: Gallery | None = None,
) -> Report:
    """Score every method on every sample, a few pairs at a time. `gallery` is offered each pair's results."""
    bounds = bounds or Bounds()
    fixed_usage: dict[str, Usage] = {}
    float_usage: dict[str, Usage] = {}

    def runs() -> Iterator[_Run]:
        own, for_float, for_fixed, *for_rtl = tee(samples, 4 if rtl else 3)
        floating = through_engine(partial(traces, config=config, exact=False, usage=float_usage), for_float)
        fixed = through_engine(partial(traces, config=config, exact=True, usage=fixed_usage), for_fixed)
        simulated = through_engine(choose_engine("rtl", config), for_rtl[0]) if rtl else repeat(None)
        for sample in own:
            bounds.check_truth(sample.truth is not None)
            yield _Run(sample, next(floating), next(fixed), next(simulated))

    totals: dict[str, Tally] = defaultdict(Tally)
    by_level = defaultdict(list)
    pairs: list[dict[str, Any]] = []
    for run, estimates, tallies in overlapped(partial(_score, clean=clean), runs(), usual_threads()):
        for method, tally in tallies.items():
            totals[method].absorb(tally)
        for level, distance in level_distances(run.fixed, run.floating, config).items():
            by_level[level].append(distance)
        entry = _entry(run, tallies)
        if gallery:
            gallery.offer(len(pairs), entry["methods"]["fixed"]["mean_distance"], run.sample, estimates)
        pairs.append(entry)

    methods = _scores(totals)
    failures = bounds.breaches(methods["fixed"], methods["float"])
    if wrong := sum(pair.get("rtl_mismatches", 0) for pair in pairs):
        failures.append(f"the RTL differs from the fixed model at {wrong:,} pixels")
    return {
        "methods": methods,
        "signals": usage_table(config.formats, fixed_usage, float_usage),
        "levels": [
            {"level": level, "mean_distance": fmean(by_level[level])}
            for level in sorted(by_level, reverse=True)
        ],
        "bounds": bounds.limits,
        "failures": failures,
        "pairs": pairs,
        "config": config.model_dump(mode="json"),
    }


def _score(run: _Run, clean: bool) -> _Scored:
    estimates = _estimates(run, clean)
    tallies = {method: _tally(method, run.sample, estimates) for method in estimates}
    return _Scored(run, estimates, tallies)


def _estimates(run: _Run, clean: bool) -> dict[str, Estimate]:
    """Each method's flow at every pixel, in the order of the report's rows."""
    first, second, truth = run.sample.first, run.sample.second, run.sample.truth
    raw, cleaned = {}, {}
    for name, field in (("float", run.floating.field), ("fixed", run.fixed.field), ("rtl", run.rtl)):
        if field is None:
            continue
        cleans = clean and name != "rtl"
        result = Result(first, second, field, cleans, Segmenter(), 0)
        raw[name] = Estimate(result.raw_flow, result.lines, result.raw_confidence)
        if cleans:
            cleaned[f"{name}, cleaned"] = Estimate(
                result.flow, None, None if truth is None else result.confidence
            )
    others = {}
    if min(first.shape) >= peers.SMALLEST_SIDE:
        for name, method in peers.PEERS.items():
            flow = method(first, second)
            others[name] = Estimate(flow, None if truth is None else steps(flow) > peers.LINE_STEP)
    return raw | cleaned | others


def _tally(method: str, sample: Sample, estimates: dict[str, Estimate]) -> Tally:
    tally, estimate = Tally(), estimates[method]
    if sample.truth is not None:
        tally.against_truth(estimate.flow, estimate.lines, sample.truth)
        if estimate.confidence is not None:
            tally.confidence_against_truth(estimate.flow, estimate.confidence, sample.truth)
    if not method.startswith("float"):
        floating = estimates["float, cleaned" if method.endswith("cleaned") else "float"]
        tally.against_float(estimate.flow, floating.flow)
        if method not in peers.PEERS and estimate.lines is not None and floating.lines is not None:
            tally.against_float_lines(estimate.lines, floating.lines)
    return tally


def _entry(run: _Run, tallies: dict[str, Tally]) -> dict[str, Any]:
    """One pair's part of the report."""
    height, width = run.sample.first.shape
    entry = {"name": run.sample.name, "width": width, "height": height, "methods": _scores(tallies)}
    if run.rtl:
        entry |= {"rtl_mismatches": _mismatches(run.rtl, run.fixed.field), "cycles": run.rtl.cycles}
    return entry


def _scores(tallies: dict[str, Tally]) -> dict[str, dict[str, float]]:
    return {method: tally.scores() for method, tally in tallies.items()}


def _mismatches(one: Field, other: Field) -> int:
    """Vectors whose flow, lines or confidence differ."""
    differs = ((one.flow != other.flow) | (one.lines != other.lines)).any(-1)
    return int(np.count_nonzero(differs | (one.confidence != other.confidence)))
