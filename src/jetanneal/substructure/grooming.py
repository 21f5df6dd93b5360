"""The groomers, and `groom_jets`, which applies one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jetanneal.events.batch import InvalidPolicy
from jetanneal.jets.base import ParameterSet
from jetanneal.jets.recombination.measures import GenKtMeasure
from jetanneal.substructure.base import (
    GroomedJets,
    JetConstituents,
    SoftDropJets,
    collect_constituents,
)
from jetanneal.substructure.declustering import CAMBRIDGE_AACHEN, UNBOUNDED_LIMIT, run_on_histories
from jetanneal.substructure.grooming_kernels import (
    PruningMeasure,
    SoftDropRule,
    TrimmingRule,
    apply_grooming_rule,
)
from jetanneal.validation import require_number


@dataclass(frozen=True, repr=False)
class Groomer[ResultType: GroomedJets](ParameterSet, ABC):
    """An immutable grooming algorithm with its parameters, which are validated at construction."""

    @abstractmethod
    def groom_constituents(self, jets: JetConstituents, threads: int | None) -> ResultType: ...


@dataclass(frozen=True, repr=False)
class SoftDrop(Groomer[SoftDropJets]):
    """Follow the harder Cambridge/Aachen branch until z > z_cut (dR / R)^beta.

    z is the softer branch's fraction of the scalar pT sum of the two.

    Args:
        z_cut: The threshold on z at dR = R.
        beta: The angular exponent. 0 gives the modified mass-drop tagger.
        R: The reference radius, normally that of the jets.
    """

    z_cut: float = 0.1
    beta: float = 0
    R: float = 0.8

    def __post_init__(self) -> None:
        require_number("z_cut", self.z_cut, at_least=0, at_most=1)
        require_number("beta", self.beta)
        require_number("R", self.R, above=0)

    def groom_constituents(self, jets: JetConstituents, threads: int | None) -> SoftDropJets:
        rule = SoftDropRule(float(self.z_cut), float(self.beta), float(self.R))
        outputs = run_on_histories(
            apply_grooming_rule, jets.batch, CAMBRIDGE_AACHEN, rule, threads=threads
        )
        return SoftDropJets(self, jets, *outputs)


@dataclass(frozen=True, repr=False)
class Trimming(Groomer[GroomedJets]):
    """Recluster into kt subjets, and retain the hard ones.

    Args:
        subjet_radius: The kt radius of the subjets.
        min_pt_fraction: The minimum pT of a retained subjet, as a fraction of the jet's pT.
    """

    subjet_radius: float = 0.2
    min_pt_fraction: float = 0.05

    def __post_init__(self) -> None:
        require_number("subjet_radius", self.subjet_radius, above=0, at_most=1000)
        require_number("min_pt_fraction", self.min_pt_fraction, at_least=0, at_most=1)

    def groom_constituents(self, jets: JetConstituents, threads: int | None) -> GroomedJets:
        measure = GenKtMeasure(float(self.subjet_radius) ** 2, 1.0)
        rule = TrimmingRule(float(self.min_pt_fraction))
        outputs = run_on_histories(apply_grooming_rule, jets.batch, measure, rule, threads=threads)
        return GroomedJets(self, jets, *outputs[:2])


@dataclass(frozen=True, repr=False)
class Pruning(Groomer[GroomedJets]):
    """Recluster by Cambridge/Aachen, and discard the softer branch of each soft, wide merge.

    Args:
        z_cut: A merge is soft if the softer branch has less than this fraction of the pair's pT.
        radius_factor: A merge is wide if dR exceeds this factor times 2 m / pT of the jet.
    """

    z_cut: float = 0.1
    radius_factor: float = 0.5

    def __post_init__(self) -> None:
        require_number("z_cut", self.z_cut, at_least=0, at_most=1)
        require_number("radius_factor", self.radius_factor, at_least=0)

    def groom_constituents(self, jets: JetConstituents, threads: int | None) -> GroomedJets:
        measure = PruningMeasure(UNBOUNDED_LIMIT, float(self.z_cut), float(self.radius_factor), 0.0)
        outputs = run_on_histories(
            apply_grooming_rule, jets.batch, measure, measure, threads=threads
        )
        return GroomedJets(self, jets, *outputs[:2])


def groom_jets[ResultType: GroomedJets](
    jets: Any,
    groomer: Groomer[ResultType],
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ResultType:
    """Remove soft, wide-angle constituents from each jet.

    Args:
        jets: A result of `cluster` or of `groom_jets`; or any input of `cluster` whose last axis
            holds the constituents of one jet.
        groomer: `SoftDrop`, `Trimming` or `Pruning`, with its parameters.
        particle_weight: For an array, a factor on each four-momentum, as for `cluster`.
        coordinates: For an array, the meaning of unnamed columns, as for `cluster`.
        threads: The thread count, as for `cluster`.
        invalid: For a jet with an invalid momentum, "raise" an error or "skip" the jet: its
            results are None.

    Returns:
        The groomed `jets` and their `constituents`; for `SoftDrop` also `zg` and `rg`.

    Raises:
        SchemaError: The momentum fields are missing, or unnamed columns are not px, py, pz, E.
        EventError: A momentum is invalid and `invalid` is "raise".
    """
    if not isinstance(groomer, Groomer):
        raise TypeError(f"groomer must be a Groomer such as SoftDrop(), not {groomer!r}")
    constituents = collect_constituents(jets, particle_weight, coordinates, invalid)
    return groomer.groom_constituents(constituents, threads)
