"""Vector field consensus: fit a smooth field to vectors of which most may be wrong.

After J. Ma, J. Zhao, J. Tian, A. Yuille and Z. Tu, "Robust point matching via vector field consensus",
IEEE Transactions on Image Processing 23(4), 2014.
"""

from seamflow.vfc.field import VectorField
from seamflow.vfc.fitting import Options, fit, match

__all__ = ["Options", "VectorField", "fit", "match"]
