"""The dense clean-up: a better flow field from any flow field and its two frames."""

from seamflow.cleanup.pipeline import clean, confidence

__all__ = ["clean", "confidence"]
