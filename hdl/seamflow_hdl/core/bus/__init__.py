"""The AXI ports, and the readers and writers that share the memory."""
