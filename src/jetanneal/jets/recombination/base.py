"""The base classes of the recombination algorithms: a measure, and a cut that selects jets."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import PerParticle, run_kernel
from jetanneal.jets.assembly import FlatJets
from jetanneal.jets.base import Definition
from jetanneal.jets.recombination import jet_selection
from jetanneal.jets.recombination.engine import get_clustering_kernel
from jetanneal.jets.recombination.history import History, RecombinationResult
from jetanneal.jets.recombination.history_arrays import HistoryArrays
from jetanneal.jets.recombination.measures import Measure
from jetanneal.jets.recombination.schemes import SCHEMES
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.validation import (
    require_at_most_one,
    require_choice,
    require_count,
    require_number,
)

# The e+e- measures are not tiled, and their quadratic search takes seconds at this size.
_MAX_EE_PARTICLES = 100_000
# An untiled search of this many pseudojets takes about as long as the rest of a step.
_UNTILED_COST_SCALE = 256
MAX_RADIUS = 1000.0  # FastJet's limit
_CUT_DEFAULTS: dict[str, Any] = {"min_pt": 0.0, "n_jets": None, "d_cut": None, "y_cut": None}


@dataclass(frozen=True, repr=False)
class Recombination(Definition[RecombinationResult]):
    """The base class of algorithms that repeatedly merge the closest pair of pseudojets."""

    _: KW_ONLY
    recombination: str = "E"

    def __post_init__(self) -> None:
        canonical_names = {name.lower(): name for name in SCHEMES[self.collider]}
        name = canonical_names.get(str(self.recombination).lower(), self.recombination)
        require_choice("recombination", name, canonical_names.values())
        object.__setattr__(self, "recombination", name)

    @property
    @abstractmethod
    def measure(self) -> Measure:
        """The distance measure, as the module `measures` describes it."""

    @property
    def scheme(self) -> int:
        """`recombination` as the constant that kernels take."""
        return SCHEMES[self.collider][self.recombination]

    @property
    def cut(self) -> tuple[int, float]:
        """The `cut_type` and `cut_value` of `jet_selection.select_jets`."""
        return jet_selection.MIN_PT, 0.0

    def find_jets(self, batch: EventBatch, threads: int | None) -> RecombinationResult:
        measure = self.measure
        cluster_events = get_clustering_kernel(measure)

        def cluster_chunk(
            momenta: Momenta, offsets: Int64Array, cancellation_flag: CancellationFlag
        ) -> tuple[FlatJets, HistoryArrays] | None:
            arrays = cluster_events(momenta, offsets, cancellation_flag, measure, self.scheme)
            if cancellation_flag[0]:  # `arrays` is then partly uninitialised
                return None
            return self._select_jets(momenta, offsets, cancellation_flag, arrays), arrays

        jets, arrays = run_kernel(
            cluster_chunk, batch, threads=threads, estimate_cost=self._estimate_cost
        )
        return RecombinationResult(self, batch, jets, History(self, batch, arrays, threads))

    def apply_cut(self, history: History, **cut: Any) -> RecombinationResult:
        """The result of this algorithm with `cut` instead of its own, selected from `history`."""
        definition, batch = self._replace_cut(cut), history.batch
        jets = run_kernel(
            definition._select_jets,
            batch,
            PerParticle(history.arrays),
            threads=history.threads,
            estimate_cost=np.asarray,
        )
        return RecombinationResult(definition, batch, jets, replace(history, definition=definition))

    def require_merge_scales(self) -> None:
        """Raise `ValueError` if the clustering steps depend on the cut."""

    def _estimate_cost(self, particle_counts: Int64Array) -> Int64Array:
        """Linear if the measure is tiled, and otherwise quadratic."""
        if self.collider == "pp":
            return particle_counts
        return particle_counts * (1 + particle_counts // _UNTILED_COST_SCALE)

    def _replace_cut(self, cut: dict[str, Any]) -> Self:
        self.require_merge_scales()
        field_names = {field.name for field in fields(self)}
        cut = {name: value for name, value in cut.items() if value is not None}
        for name in sorted(cut.keys() - field_names):
            algorithm = type(self).__name__
            if name == "min_pt":
                raise ValueError(f"{algorithm} has only exclusive jets: {name} is undefined")
            raise ValueError(f"{algorithm} has no parameter {name}")
        defaults = {name: _CUT_DEFAULTS[name] for name in field_names & _CUT_DEFAULTS.keys()}
        return replace(self, **defaults | cut)

    def _select_jets(
        self,
        momenta: Momenta,
        offsets: Int64Array,
        cancellation_flag: CancellationFlag,
        arrays: HistoryArrays,
    ) -> FlatJets:
        cut_type, cut_value = self.cut
        min_energy = float(self.min_energy) if isinstance(self, EERecombination) else 0.0
        options = self.scheme, self.collider == "ee", cut_type, float(cut_value), min_energy
        return jet_selection.select_jets(momenta, offsets, cancellation_flag, arrays, *options)


@dataclass(frozen=True, repr=False, kw_only=True)
class EERecombination(Recombination):
    """An e+e- algorithm. `min_energy` removes jets after any other cut."""

    collider = "ee"
    max_particles: ClassVar[int] = _MAX_EE_PARTICLES

    min_energy: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("min_energy", self.min_energy, at_least=0)


@dataclass(frozen=True, repr=False, kw_only=True)
class ExclusiveRecombination(Recombination):
    """An algorithm whose clustering can be stopped by one of three cuts."""

    n_jets: int | None = None
    d_cut: float | None = None
    y_cut: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_most_one(n_jets=self.n_jets, d_cut=self.d_cut, y_cut=self.y_cut)
        if self.n_jets is not None:
            require_count("n_jets", self.n_jets)
        if self.d_cut is not None:
            require_number("d_cut", self.d_cut, at_least=0)
        if self.y_cut is not None:
            require_number("y_cut", self.y_cut, at_least=0)

    @property
    def cut(self) -> tuple[int, float]:
        if self.n_jets is not None:
            return jet_selection.N_JETS, self.n_jets
        if self.d_cut is not None:
            return jet_selection.D_CUT, self.d_cut
        if self.y_cut is not None:
            return jet_selection.Y_CUT, self.y_cut
        return super().cut


@dataclass(frozen=True, repr=False)
class RadiusRecombination(ExclusiveRecombination):
    """An algorithm with a radius, and therefore with inclusive jets."""

    R: float
    _: KW_ONLY
    min_pt: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("R", self.R, above=0, at_most=MAX_RADIUS)
        require_number("min_pt", self.min_pt, at_least=0)
        require_at_most_one(
            min_pt=self.min_pt or None, n_jets=self.n_jets, d_cut=self.d_cut, y_cut=self.y_cut
        )

    @property
    def cut(self) -> tuple[int, float]:
        cut_type, cut_value = super().cut
        return cut_type, self.min_pt if cut_type == jet_selection.MIN_PT else cut_value
