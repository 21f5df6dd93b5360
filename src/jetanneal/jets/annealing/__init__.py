"""Deterministic annealing: one solver for the minimum of the free energy, given a geometry."""
