"""Jet areas and ghost association: the jet that an infinitely soft particle joins."""
