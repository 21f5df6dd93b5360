"""The definitions of the cone algorithms."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import run_kernel
from jetanneal.jets.assembly import FlatJets, build_jets_from_labels
from jetanneal.jets.base import Definition, Result
from jetanneal.jets.cone.seeded_search import label_by_progressive_removal, label_by_split_merge
from jetanneal.jets.cone.siscone import label_by_siscone
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.validation import require_number

# Far above the distance below which SISCone's search treats particles as collinear.
_MIN_SISCONE_RADIUS = 1e-3
# SISCone's cost per particle is that of a linear kernel times 1 + N R^2 / this.
_SISCONE_COST_SCALE = 100


@dataclass(frozen=True, repr=False)
class Cone(Definition[Result]):
    """The seeded Snowmass cone in (eta, phi). It is not infrared safe.

    Args:
        R: The cone radius.
        seed_et: Particles with E_T = E sin(theta) above this value are seeds.
        min_pt: The minimum pT of a jet.
        overlap: None selects progressive removal. A fraction selects split-merge: two cones merge
            if their shared E_T exceeds this fraction of the softer one's, and are split otherwise.

    Raises:
        ValueError: A parameter is out of range.
    """

    collider = "pp"
    # The time is quadratic: each seed scans all particles within R in eta.
    max_particles: ClassVar[int] = 200_000

    R: float = 0.7
    _: KW_ONLY
    seed_et: float = 2.0
    min_pt: float = 0.0
    overlap: float | None = None

    def __post_init__(self) -> None:
        require_number("R", self.R, above=0)
        require_number("seed_et", self.seed_et, at_least=0)
        require_number("min_pt", self.min_pt, at_least=0)
        if self.overlap is not None:
            require_number("overlap", self.overlap, above=0, at_most=1)

    def find_jets(self, batch: EventBatch, threads: int | None) -> Result:
        return Result(self, batch, run_kernel(self._cluster_chunk, batch, threads=threads))

    def _cluster_chunk(
        self, momenta: Momenta, offsets: Int64Array, cancellation_flag: CancellationFlag
    ) -> FlatJets:
        arguments = momenta, offsets, cancellation_flag, float(self.R), float(self.seed_et)
        if self.overlap is None:
            labels = label_by_progressive_removal(*arguments)
        else:
            labels = label_by_split_merge(*arguments, float(self.overlap))
        return build_jets_from_labels(momenta, offsets, labels, float(self.min_pt))


@dataclass(frozen=True, repr=False)
class SISCone(Definition[Result]):
    """The seedless infrared-safe cone in (rapidity, phi), with split-merge.

    Args:
        R: The cone radius, from 0.001 to pi / 2.
        overlap: Two cones merge if their shared scalar pT exceeds this fraction of the softer
            one's, and are split otherwise.
        min_pt: The minimum pT of a jet.

    Raises:
        ValueError: A parameter is out of range.
    """

    collider = "pp"
    # Enough for 200 pile-up collisions and ghosts. The time is at least quadratic.
    max_particles: ClassVar[int] = 50_000

    R: float
    overlap: float = 0.75
    min_pt: float = 0.0

    def __post_init__(self) -> None:
        # A wider cone could hold particles whose transverse momenta cancel.
        require_number("R", self.R, at_least=_MIN_SISCONE_RADIUS, at_most=math.pi / 2)
        require_number("overlap", self.overlap, above=0, at_most=1)
        require_number("min_pt", self.min_pt, at_least=0)

    def find_jets(self, batch: EventBatch, threads: int | None) -> Result:
        jets = run_kernel(
            self._cluster_chunk, batch, threads=threads, estimate_cost=self._estimate_cost
        )
        return Result(self, batch, jets)

    def _estimate_cost(self, particle_counts: Int64Array) -> Float64Array:
        counts = particle_counts.astype(float)
        return counts * (1 + counts * (self.R**2 / _SISCONE_COST_SCALE))

    def _cluster_chunk(
        self, momenta: Momenta, offsets: Int64Array, cancellation_flag: CancellationFlag
    ) -> FlatJets:
        labels = label_by_siscone(
            momenta,
            offsets,
            cancellation_flag,
            float(self.R),
            float(self.overlap),
            float(self.min_pt),
        )
        return build_jets_from_labels(momenta, offsets, labels, float(self.min_pt))
