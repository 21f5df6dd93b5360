"""The spaces in which annealing clusters: the (eta, phi) plane and the unit sphere."""
