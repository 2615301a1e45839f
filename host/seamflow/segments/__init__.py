"""Motion segments: the things that move against the background, with ids that last through a clip."""

from seamflow.segments.background import camera_motion
from seamflow.segments.pixels import MovingObject
from seamflow.segments.segmenter import Segmenter

__all__ = ["MovingObject", "Segmenter", "camera_motion"]
