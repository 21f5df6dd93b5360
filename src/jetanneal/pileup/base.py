"""The base classes of the pile-up methods, and `compute_pileup_weights`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from jetanneal.array_types import Float64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch, require_event_sizes
from jetanneal.events.nesting import OptionLayer
from jetanneal.ghosts.grid import require_max_rapidity
from jetanneal.jets.base import Correction, Definition, ParameterSet, Result
from jetanneal.jets.recombination.history import History, RecombinationResult
from jetanneal.pileup.background_estimation import DEFAULT_CELL_SIZE, estimate_batch_background
from jetanneal.pileup.cells import build_grid


@dataclass(frozen=True, repr=False)
class PileupMethod(ParameterSet, ABC):
    """An immutable pile-up correction with its parameters, which are validated at construction."""

    max_rapidity: float

    def __post_init__(self) -> None:
        require_max_rapidity(self.max_rapidity)

    @abstractmethod
    def find_jets[ResultType: Result](
        self, definition: Definition[ResultType], batch: EventBatch, threads: int | None
    ) -> ResultType:
        """The corrected jets of `definition`."""


@dataclass(frozen=True, repr=False)
class ParticleWeighting(PileupMethod):
    """A method that scales the four-momentum of each particle before the clustering."""

    @abstractmethod
    def compute_weights(self, batch: EventBatch, threads: int | None) -> Float64Array:
        """A weight in [0, 1] for each particle of `batch`."""

    def find_jets[ResultType: Result](
        self, definition: Definition[ResultType], batch: EventBatch, threads: int | None
    ) -> ResultType:
        weighted_batch = batch.scale_particles(self.compute_weights(batch, threads))
        require_event_sizes(weighted_batch, definition.max_particles)
        result = definition.find_jets(weighted_batch, threads)
        if result.batch.event_count < batch.event_count:  # The algorithm skipped some events.
            layer = result.batch.nesting.layers[-1]
            assert isinstance(layer, OptionLayer)
            batch = batch.skip_events(~layer.valid_mask)
        return _WeightCorrection(self, batch, threads).correct_jets(result)


@dataclass(frozen=True, eq=False)
class _WeightCorrection:
    method: PileupMethod
    batch: EventBatch
    """The events before the correction."""
    threads: int | None
    areas = None

    @cached_property
    def rho(self) -> Float64Array:
        grid = build_grid(self.method.max_rapidity, DEFAULT_CELL_SIZE)
        return estimate_batch_background(self.batch, grid, self.threads).rho

    def correct_jets[ResultType: Result](self, result: ResultType) -> ResultType:
        return attach_correction(result, self)


@dataclass(frozen=True, eq=False, repr=False)
class _CorrectedHistory(History):
    """A history whose other selections of jets receive the same correction."""

    correction: Correction

    def exclusive(self, **cut: Any) -> RecombinationResult:
        return self.correction.correct_jets(super().exclusive(**cut))

    def inclusive(self, min_pt: float = 0.0, **cut: Any) -> RecombinationResult:
        return self.correction.correct_jets(super().inclusive(min_pt, **cut))


def attach_correction[ResultType: Result](result: ResultType, correction: Correction) -> ResultType:
    """`result`, whose jets are corrected, with `correction` recorded in it and in its history."""
    changes: dict[str, Any] = {"correction": correction}
    if isinstance(result, RecombinationResult):
        values = {field.name: getattr(result.history, field.name) for field in fields(History)}
        changes["history"] = _CorrectedHistory(**values, correction=correction)
    return replace(result, **changes)


def require_pileup_method(pileup: object, definition: Definition[Any]) -> None:
    """Raise unless `pileup` is None, or a method that applies to `definition`."""
    if pileup is None:
        return
    if not isinstance(pileup, PileupMethod):
        raise TypeError(
            f"pileup must be a method such as SoftKiller(max_rapidity=4), not {pileup!r}"
        )
    if definition.collider != "pp":
        raise ValueError(
            f"pileup={pileup} requires a pp algorithm, and {definition} is for e+e- collisions"
        )


def compute_pileup_weights(
    particles: Any,
    method: ParticleWeighting,
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> Any:
    """The factor by which `method` scales the four-momentum of each particle.

    Args:
        particles: As for `cluster`.
        method: A `SoftKiller`, `ConstituentSubtraction` or `AnnealingFilter`.
        particle_weight: A factor that applies before `method`. The result does not include it.
        coordinates, threads, invalid: As for `cluster`.

    Returns:
        A weight in [0, 1] for each particle, nested as `particles`. It is 0 for a particle that
        is None or has no momentum.

    Raises:
        TypeError: `method` does not weight particles.
        SchemaError, EventError: As for `cluster`.
    """
    if not isinstance(method, ParticleWeighting):
        raise TypeError(
            "method must weight particles, as SoftKiller, ConstituentSubtraction and "
            f"AnnealingFilter do, not {method!r}"
        )
    batch = build_batch(
        particles, invalid=invalid, coordinates=coordinates, particle_weight=particle_weight
    )
    return batch.wrap_particle_values(method.compute_weights(batch, threads), fill_value=0.0)
