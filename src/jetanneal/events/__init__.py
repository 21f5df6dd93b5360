"""Any input to one checked flat batch, and flat results back to Awkward."""
