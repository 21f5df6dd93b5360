"""Pythia's event shapes: the reference for the tests and the benchmarks."""

import pythia8mc


def iterate_pythia_events(events):
    """Yield each array of (px, py, pz, E) rows as a Pythia event. The event object is reused."""
    pythia = pythia8mc.Pythia("", False)
    for rows in events:
        pythia.event.reset()
        for px, py, pz, energy in rows:
            pythia.event.append(211, 1, 0, 0, px, py, pz, energy, 0.0)
        yield pythia.event


def compute_pythia_shapes(events):
    thrust, sphericity = pythia8mc.Thrust(1), pythia8mc.Sphericity(2.0, 1)
    linear = pythia8mc.Sphericity(1.0, 1)
    for event in iterate_pythia_events(events):
        assert thrust.analyze(event)
        assert sphericity.analyze(event)
        assert linear.analyze(event)
        a, b, c = (linear.eigenValue(i) for i in (1, 2, 3))
        yield {
            "thrust": thrust.thrust(),
            "thrust_major": thrust.tMajor(),
            "thrust_minor": thrust.tMinor(),
            "oblateness": thrust.oblateness(),
            "sphericity": sphericity.sphericity(),
            "aplanarity": sphericity.aplanarity(),
            "c_parameter": 3 * (a * b + b * c + c * a),
            "d_parameter": 27 * a * b * c,
        }
