"""The classification of e+e- -> HZ against its backgrounds (Mjahed)."""
