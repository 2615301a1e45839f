"""What the clean-up gains, and how well the confidence picks out the errors that remain."""

import numpy as np
from common import SETS, dis_medium, samples, score
from numpy.typing import NDArray

import seamflow
from seamflow import cleanup
from seamflow.datasets import endpoint_error


def error_of_confident(flow: NDArray, confidence: NDArray, truth: NDArray) -> float:
    """The mean error without the least confident fifth of the vectors that have a truth."""
    errors = np.linalg.norm(flow - truth, axis=-1)
    known = np.isfinite(errors)
    ranked = errors[known][np.argsort(-confidence[known], kind="stable")]
    return float(ranked[: len(ranked) * 4 // 5].mean())


def pair_errors(source: str, first: NDArray, second: NDArray, truth: NDArray) -> tuple[float, float, float]:
    """Before cleaning, after, and after dropping the least confident vectors."""
    if source == "DIS medium":
        raw = dis_medium(first, second)
        flow = cleanup.clean(first, second, raw)
        confidence = cleanup.confidence(first, second, flow)
    else:
        result = seamflow.estimate(first, second, preset=source)
        raw, flow, confidence = result.raw_flow, result.flow, result.confidence
    return (
        endpoint_error(raw, truth),
        endpoint_error(flow, truth),
        error_of_confident(flow, confidence, truth),
    )


def main() -> None:
    print("flow        set          before   after  change  worst pair  without the least confident fifth")
    for source in ("default", "quality", "small", "DIS medium"):
        for name in SETS:
            errors = np.array([pair_errors(source, *pair[1:]) for pair in samples(name)]).T
            before, after, confident = (score(list(row), name) for row in errors)
            print(
                f"{source:11} {name:11} {before:7.3f} {after:7.3f} {after / before - 1:+7.1%}"
                f" {(errors[1] / errors[0]).max() - 1:+11.1%}  {confident:.3f} ({confident / after - 1:+.1%})"
            )


if __name__ == "__main__":
    main()
