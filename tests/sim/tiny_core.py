"""A core that compiles in seconds, for the tests of what surrounds it."""

from seamflow_golden.spec.config import Config

HARDWARE = {"clocks_per_pair": 1, "sweeps": 1, "strip": 96, "reach_x": 4, "reach_y": 2, "levels": 3}
TINY = Config().replace(
    {"hardware": HARDWARE | {"max_width": 160, "max_height": 96}, "levels.passes": (1, 2, 1)}
)
