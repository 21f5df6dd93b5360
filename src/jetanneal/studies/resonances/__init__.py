"""The dijet mass peaks of narrow resonances, with and without pile-up."""
