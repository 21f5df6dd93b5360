"""Each substructure function beside its fjcontrib task, as one matrix of values for each jet."""

from typing import NamedTuple

import awkward as ak
import numpy as np

import jetanneal as ja
from tests.support.events import build_massless_particles
from tests.support.fastjet_reference import TASKS, run_reference

AXES = ("kt", "one-pass-kt", "wta-kt")
GROOMERS = {"soft_drop": ja.SoftDrop, "trimming": ja.Trimming, "pruning": ja.Pruning}
TOLERANCES = dict.fromkeys(GROOMERS, 1e-8) | {
    "lund_plane": 1e-6,
    "energy_correlators": 1e-5,
    "n_subjettiness": 1e-3,
}


class Case(NamedTuple):
    """A task of `fastjet_reference`, with the parameters as jetanneal names them."""

    task: str
    parameters: dict

    def __str__(self):
        arguments = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"{self.task}({arguments})"

    def compute_output(self, jets, **options):
        """An Awkward array with one value for each jet, or a groomed result."""
        if self.task in GROOMERS:
            return ja.groom_jets(jets, GROOMERS[self.task](**self.parameters), **options)
        return getattr(ja, f"compute_{self.task}")(jets, **self.parameters, **options)

    def compute_values(self, jets, **options):
        """As `compute_output`, with the momenta of a groomed result."""
        output = self.compute_output(jets, **options)
        return output.jets if self.task in GROOMERS else output

    def compute_matrices(self, jets):
        """The output in the layout of `run_reference`, with NaN for None."""
        output = self.compute_output(jets)
        names = TASKS[self.task][1]
        if self.task in GROOMERS:
            columns = [getattr(output.jets if i < 4 else output, n) for i, n in enumerate(names)]
        else:
            columns = [output[name] for name in names]
        flat_columns = [ak.flatten(ak.fill_none(c, np.nan), axis=None) for c in columns]
        rows = np.column_stack([np.asarray(column) for column in flat_columns])
        if self.task == "lund_plane":
            return np.split(rows, np.cumsum(np.asarray(ak.num(output)))[:-1])
        return list(rows[:, None])

    def run_reference(self, jets):
        parameters = dict(self.parameters)
        if "axes" in parameters:
            parameters["one_pass"] = AXES.index(parameters.pop("axes"))
        return run_reference(self.task, jets, **parameters)

    def find_disagreements(self, jets):
        """The indices of the `jets`, each an (n, 4) array, whose values differ from fjcontrib's."""
        pairs = zip(jets, self.compute_matrices(jets), self.run_reference(jets)[0], strict=True)
        return [index for index, pair in enumerate(pairs) if not self._is_close(*pair)]

    def _is_close(self, jet, actual, expected):
        if actual.shape != expected.shape:
            return False
        scale = abs(expected) + 1e-9
        if self.task in GROOMERS:
            scale[:, :4] = expected[:, 3:4]
        if self.task == "lund_plane":
            scale[:, 4] = 1  # psi is an angle
        # fjcontrib marks an undefined value by 0, a negative number or NaN.
        is_undefined = np.isnan(actual) & ~(expected > 0)
        return np.all((abs(actual - expected) <= TOLERANCES[self.task] * scale) | is_undefined)


DEFAULT_CASES = [
    Case("soft_drop", {"z_cut": 0.1, "beta": 0, "R": 0.8}),
    Case("trimming", {"subjet_radius": 0.2, "min_pt_fraction": 0.05}),
    Case("pruning", {"z_cut": 0.1, "radius_factor": 0.5}),
    Case("lund_plane", {}),
    Case("n_subjettiness", {"beta": 1, "R": 0.8, "axes": "one-pass-kt"}),
    Case("energy_correlators", {"beta": 1}),
]
ALL_CASES = [
    *DEFAULT_CASES,
    Case("soft_drop", {"z_cut": 0.05, "beta": 1, "R": 1.0}),
    Case("soft_drop", {"z_cut": 0.3, "beta": 2, "R": 0.4}),
    Case("soft_drop", {"z_cut": 0.1, "beta": -0.5, "R": 0.8}),
    Case("trimming", {"subjet_radius": 0.3, "min_pt_fraction": 0.03}),
    Case("trimming", {"subjet_radius": 0.05, "min_pt_fraction": 0.3}),
    Case("pruning", {"z_cut": 0.05, "radius_factor": 1.0}),
    Case("pruning", {"z_cut": 0.3, "radius_factor": 0.1}),
    Case("n_subjettiness", {"beta": 2, "R": 1.0, "axes": "one-pass-kt"}),
    Case("n_subjettiness", {"beta": 0.5, "R": 0.4, "axes": "one-pass-kt"}),
    Case("n_subjettiness", {"beta": 1, "R": 0.8, "axes": "kt"}),
    Case("n_subjettiness", {"beta": 3, "R": 1.0, "axes": "kt"}),
    Case("n_subjettiness", {"beta": 1, "R": 0.8, "axes": "wta-kt"}),
    Case("n_subjettiness", {"beta": 0.5, "R": 1.0, "axes": "wta-kt"}),
    Case("energy_correlators", {"beta": 2}),
    Case("energy_correlators", {"beta": 0.5}),
]


def build_synthetic_jet(rng, constituent_count):
    """Rows of px, py, pz, E of pions in one to three prongs, anywhere in azimuth."""
    prongs = rng.normal(0, 0.2, (rng.integers(1, 4), 2)) + rng.uniform(-np.pi, np.pi, 2)
    widths = 0.3 * rng.random((constituent_count, 1)) ** 2 + 0.005
    centres = prongs[rng.integers(len(prongs), size=constituent_count)]
    eta, phi = (centres + widths * rng.normal(size=centres.shape)).T
    rows = build_massless_particles(rng.exponential(0.3 / widths[:, 0]) + 0.1, eta, phi)
    rows[:, 3] = np.hypot(rows[:, 3], 0.14)
    return rows
