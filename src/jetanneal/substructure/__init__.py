"""Groomers and observables that process the constituents of one jet at a time."""
