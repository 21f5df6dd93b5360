"""The base of every kernel: compile options, the disk cache, SIMD types and math functions."""
