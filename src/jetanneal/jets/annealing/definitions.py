"""The jet definitions `Annealing` and `EEAnnealing`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar, Literal

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array
from jetanneal.errors import ConvergenceError
from jetanneal.events.batch import EventBatch
from jetanneal.events.nesting import compute_offsets
from jetanneal.events.runner import PerEventList, PerParticle, run_kernel
from jetanneal.jets.annealing.cluster_arrays import select_jets
from jetanneal.jets.annealing.equilibrium import find_equilibria
from jetanneal.jets.annealing.geometry.plane import Plane
from jetanneal.jets.annealing.geometry.sphere import Sphere
from jetanneal.jets.annealing.hard_partition import find_partitions
from jetanneal.jets.annealing.result import AnnealingResult, PartitionResult
from jetanneal.jets.annealing.solver import MAX_GAP
from jetanneal.jets.base import Definition
from jetanneal.validation import require_at_most_one, require_choice, require_count, require_number

GEOMETRIES: dict[str, type[Plane | Sphere]] = {"pp": Plane, "ee": Sphere}
# The paper's values. 1 / sqrt(2 beta) = 0.6 corresponds to a cone radius.
DEFAULT_BETA, DEFAULT_MIN_WEIGHT = 1.4, 0.025
# Beyond the upper limit, float32 positions are too coarse for the certificate.
MIN_BETA, MAX_BETA = 1e-4, 2000
MAX_PARTICLES = 250_000
# A cluster can have no particle within its radius. An infinitely soft one must not make it a jet,
# so a jet needs this fraction of the threshold.
_MIN_JET_FRACTION = 1e-3
# Up to this beta, a particle is one cost unit of `run_kernel`. The cluster count grows with beta.
_UNIT_COST_BETA = 3
# Jet selection processes about this many particles in one cost unit of `run_kernel`.
_SELECTED_PARTICLES_PER_COST = 32


def require_beta(name: str, beta: object) -> None:
    """Raise unless `beta`, the value of parameter `name`, is from `MIN_BETA` to `MAX_BETA`."""
    require_number(name, beta, above=0, at_least=MIN_BETA, at_most=MAX_BETA)


def find_uncertified_events(batch: EventBatch, gaps: Float64Array) -> BoolArray | None:
    """The mask of the events whose gap is not below `MAX_GAP`, or None if there is no such event.

    Raises:
        ConvergenceError: There is such an event, and `batch.invalid` is "raise".
    """
    certified_mask = gaps < MAX_GAP
    if np.count_nonzero(certified_mask) == len(gaps):
        return None
    if batch.invalid == "skip":
        return ~certified_mask
    index = int(certified_mask.argmin())
    raise ConvergenceError(
        batch.nesting.get_input_index(index),
        f"annealing did not converge: gap {gaps[index]:.2g} is not below {MAX_GAP:g}",
    )


@dataclass(frozen=True, repr=False)
class _Annealing(Definition[AnnealingResult]):
    max_particles: ClassVar[int] = MAX_PARTICLES
    ORIGINAL: ClassVar[Mapping[str, Any]] = MappingProxyType(
        {
            "beta": DEFAULT_BETA,
            "threshold": 0,
            "min_weight": DEFAULT_MIN_WEIGHT,
            "assignment": "soft",
        }
    )
    """The arguments that give the paper's form, as in `Annealing(**Annealing.ORIGINAL)`."""
    _DEFAULTS: ClassVar[Mapping[str, Any]] = ORIGINAL

    beta: float | None = None
    min_weight: float | None = None
    _: KW_ONLY
    threshold: float | None = None
    n_jets: int | None = None
    assignment: Literal["soft", "hard"] | None = None

    def __post_init__(self) -> None:
        if self.n_jets is None:
            self._set_defaults(**self._DEFAULTS)
            require_number("threshold", self.threshold, at_least=0)
            require_beta("beta", self.beta)
            require_number("min_weight", self.min_weight, at_least=0, at_most=1)
            require_choice("assignment", self.assignment, ("soft", "hard"))
        else:
            require_count("n_jets", self.n_jets)
            for name in ("beta", "threshold", "min_weight"):
                require_at_most_one(n_jets=self.n_jets, **{name: getattr(self, name)})
            self._set_defaults(assignment="hard")
            require_choice("with n_jets, assignment", self.assignment, ("hard",))

    def _set_defaults(self, **defaults: object) -> None:
        for name, value in defaults.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)

    def find_jets(self, batch: EventBatch, threads: int | None) -> AnnealingResult:
        geometry = GEOMETRIES[self.collider](float(self.beta or np.inf))
        min_weight, min_pt = float(self.min_weight or 0), float(getattr(self, "min_pt", 0) or 0)
        threshold, is_hard = float(self.threshold or 0), self.assignment == "hard"
        result_type = AnnealingResult
        if self.n_jets is None:
            min_soft_weight = np.inf if is_hard else min_weight
            arrays = run_kernel(
                find_equilibria,
                batch,
                geometry,
                threshold,
                min_soft_weight,
                threads=threads,
                estimate_cost=lambda counts: counts * max(geometry.beta / _UNIT_COST_BETA, 1),
            )
            if (skip_mask := find_uncertified_events(batch, arrays.gap)) is not None:
                arrays = arrays.select_events(~skip_mask, batch.particle_counts)
                batch = batch.skip_events(skip_mask)
        else:
            arrays = run_kernel(find_partitions, batch, geometry, int(self.n_jets), threads=threads)
            result_type = PartitionResult
        min_energy = float(getattr(self, "min_energy", 0))
        flat, jet_of_cluster = run_kernel(
            select_jets,
            batch,
            PerEventList(arrays.table, compute_offsets(arrays.counts)),
            PerParticle(arrays.labels),
            min_weight,
            min_pt,
            is_hard,
            _MIN_JET_FRACTION * threshold,
            self.collider == "ee",
            min_energy,
            threads=threads,
            estimate_cost=lambda counts: counts // _SELECTED_PARTICLES_PER_COST,
        )
        return result_type(self, batch, flat, geometry, threshold, arrays, jet_of_cluster, threads)


@dataclass(frozen=True, repr=False)
class Annealing(_Annealing):
    """Deterministic-annealing jets in pp collisions: the global minimum of the free energy.

    Args:
        beta: The inverse temperature, 3 by default.
        min_weight: The fraction of the event's E_T that a jet must exceed, 0 by default.
        min_pt: The minimum pT of a jet.
        threshold: The background term, 10 GeV by default. A cluster of transverse energy q has
            the radius sqrt(ln(q / threshold) / beta). With 0, every particle is in a cluster.
        n_jets: The exact number of jets, at zero temperature. Excludes the four above.
        assignment: "hard" (the default) makes each jet the sum of its constituents. "soft" divides
            each particle's momentum among the clusters and the background by its memberships.

    Raises:
        TypeError: A numeric argument has another type.
        ValueError: An argument is out of range, or is incompatible with `n_jets`.
    """

    collider = "pp"
    _DEFAULTS = MappingProxyType(
        {"beta": 3.0, "threshold": 10.0, "min_weight": 0, "assignment": "hard"}
    )

    min_pt: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("min_pt", self.min_pt, at_least=0)
        require_at_most_one(n_jets=self.n_jets, min_pt=self.min_pt or None)


@dataclass(frozen=True, repr=False)
class EEAnnealing(_Annealing):
    """`Annealing` on the sphere, for e+e- collisions. Weights are fractions of the total energy.

    The arguments and exceptions are those of `Annealing`, with `min_energy` in place of `min_pt`.
    It applies also with `n_jets`. The defaults are `ORIGINAL`: beta 1.4, threshold 0, min_weight
    0.025 and soft assignment.
    """

    collider = "ee"

    min_energy: float = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("min_energy", self.min_energy, at_least=0)
