"""Dense optical flow and motion boundaries."""
