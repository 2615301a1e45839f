"""The circuit of each block. `seamflow_golden.blocks` has a file of the same name for each."""
