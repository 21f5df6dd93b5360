"""Sequential recombination: one clustering engine, parametrised by a distance measure."""
