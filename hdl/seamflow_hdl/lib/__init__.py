"""Parts that know nothing of optical flow: pipelines, fixed-point numbers, windows and streams."""
