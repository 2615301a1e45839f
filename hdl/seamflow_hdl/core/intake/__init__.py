"""From the video port to image pyramids in memory."""
