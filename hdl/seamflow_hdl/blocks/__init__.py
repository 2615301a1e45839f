"""The circuit of each block. `seamflow_golden.blocks` has the same files."""
