"""The smallest core that has every feature, as the solver's time grows with each bit."""

from seamflow_golden.spec.config import Config
from seamflow_hdl.core.sizing import Sizing

HARDWARE = {"strip": 32, "max_width": 32, "max_height": 16, "levels": 2, "bus_bits": 32}
CONFIG = Config().replace({"hardware": HARDWARE, "levels.passes": 1})
SIZING = Sizing(CONFIG, address_bits=16)
