"""The two front ends. Each turns a pair of frames into the cells of the same array."""
