"""Limits on the fixed model's error: `compare` fails past them, and `sweep` searches within them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from seamflow_golden.errors import InputError

MEANINGS = {
    "distance": "the mean distance from float",
    "error": "the endpoint error",
    "loss": "the endpoint error that fixed adds to float's",
}


@dataclass(frozen=True)
class Bounds:
    """Pixels. None is no limit."""

    distance: float | None = None
    error: float | None = None
    loss: float | None = None

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if not 0 <= limit < math.inf:
                raise InputError(f"--max-{name} must be a number of pixels, 0 or more, not {limit}")

    @property
    def limits(self) -> dict[str, float]:
        return {name: limit for name, limit in asdict(self).items() if limit is not None}

    def check_truth(self, has_truth: bool) -> None:
        if not has_truth and (self.error is not None or self.loss is not None):
            raise InputError("--max-error and --max-loss need the true flow: give --truth, or a data set")

    def excesses(self, fixed: Mapping[str, float], floating: Mapping[str, float]) -> dict[str, float]:
        """How far the two models' scores are past each limit: negative if within it."""
        values = {"distance": fixed["mean_distance"]}
        if "endpoint_error" in fixed:
            values["error"] = fixed["endpoint_error"]
            values["loss"] = fixed["endpoint_error"] - floating["endpoint_error"]
        return {name: values[name] - limit for name, limit in self.limits.items()}

    def breaches(self, fixed: Mapping[str, float], floating: Mapping[str, float]) -> list[str]:
        return [
            f"{MEANINGS[name]} is {self.limits[name] + excess:.4g} px, past the bound of {self.limits[name]:g}"
            for name, excess in self.excesses(fixed, floating).items()
            if excess > 0
        ]
