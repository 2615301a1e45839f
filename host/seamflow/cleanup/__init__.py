"""The dense clean-up: a better flow field from any flow field and its two frames, and what to make of it."""

from seamflow.cleanup.pipeline import clean, clean_fast
from seamflow.cleanup.verdict import confidence, hidden

__all__ = ["clean", "clean_fast", "confidence", "hidden"]
