"""The model of each hardware block. `seamflow_hdl.blocks` has the same files."""
