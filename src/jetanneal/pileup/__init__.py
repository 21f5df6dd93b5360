"""Pile-up estimation and correction."""
