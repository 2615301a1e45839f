"""The named configurations, as changes to the defaults."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "quality": {"levels.passes": (3, 4, 6, 8, 12, 12, 12)},
    "small": {
        "hardware": {
            "clocks_per_pair": 4,
            "sweeps": 3,
            "trend": False,
            "strip": 488,
            "reach_x": 32,
            "reach_y": 12,
            "levels": 6,
            "max_width": 1280,
            "max_height": 1024,
            "bus_bits": 32,
        },
        "formats": {
            "flow": {"integer": 7, "fraction": 6},
            "offset": {"integer": 5, "fraction": 6},
            "slope": {"integer": 1, "fraction": 6},
            "line": {"integer": 1, "fraction": 4},
            "gain": 7,
            "subpixel": 4,
            "grey": 1,
        },
        "settings.smoothness": 1,
        "levels": {"passes": (1, 1, 3, 6, 10, 10), "gradient": (1, 1, 0.5, 0.5, 1)},
    },
    "chip": {
        "hardware": {
            "model": "chip",
            "clocks_per_pair": 16,
            "sweeps": 1,
            "median": False,
            "strip": 128,
            "levels": 1,
            "bus_bits": 32,
        },
        "formats": {
            "flow": {"integer": 3, "fraction": 10},
            "offset": {"integer": 3, "fraction": 12},
            "slope": {"integer": 2, "fraction": 8},
            "line": {"integer": 1, "fraction": 8},
            "gain": 10,
            "grey": 0,
        },
        "settings": {
            "smoothness": 2048,
            "bias": 8,
            "relaxation": 1,
            "line_threshold": 0.0625,
            "line_rate": 0.25,
            "leak": 0.0625,
            "image_edge": 255,
            "keep_state": True,
        },
        "levels": {"passes": 80, "lines": True, "brightness": 1, "gradient": 0},
    },
}
