"""Simulated events from Pythia 8."""
