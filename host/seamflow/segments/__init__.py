"""Motion segments: the things that move against the background, with ids that last through a clip."""

from seamflow.segments.segmenter import MovingObject, Segmenter

__all__ = ["MovingObject", "Segmenter"]
