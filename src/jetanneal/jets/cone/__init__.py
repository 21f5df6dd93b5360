"""The cone algorithms: the seeded Snowmass cone, and SISCone."""
