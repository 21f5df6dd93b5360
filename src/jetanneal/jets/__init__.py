"""Jet definitions, their results, and the algorithms behind them."""
