"""The comparison of jet algorithms on dijet events (Angelini et al.)."""
