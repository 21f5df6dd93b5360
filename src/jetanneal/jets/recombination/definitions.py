"""The recombination algorithms."""

import math
from dataclasses import dataclass

from jetanneal.events.batch import MAX_MOMENTUM
from jetanneal.jets.recombination import jet_selection
from jetanneal.jets.recombination.base import (
    MAX_RADIUS,
    EERecombination,
    ExclusiveRecombination,
    RadiusRecombination,
    Recombination,
)
from jetanneal.jets.recombination.measures import (
    EEGenKtMeasure,
    GenKtMeasure,
    Measure,
    PairMass,
    ValenciaMeasure,
    VariableRMeasure,
)
from jetanneal.validation import require_exactly_one, require_number


@dataclass(frozen=True, repr=False)
class AntiKt(RadiusRecombination):
    """Anti-kt: d_ij = min(pT_i^-2, pT_j^-2) dR^2 / R^2. Hard jets are cones of radius R.

    Args:
        R: The jet radius.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        recombination: The scheme: "E", "pt", "pt2", "Et" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    collider = "pp"

    @property
    def measure(self) -> Measure:
        return GenKtMeasure(float(self.R) ** 2, -1.0)


@dataclass(frozen=True, repr=False)
class CambridgeAachen(RadiusRecombination):
    """Cambridge/Aachen: d_ij = dR^2 / R^2. Pairs merge in order of increasing angle.

    Args:
        R: The jet radius.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        recombination: The scheme: "E", "pt", "pt2", "Et" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    collider = "pp"

    @property
    def measure(self) -> Measure:
        return GenKtMeasure(float(self.R) ** 2, 0.0)


@dataclass(frozen=True, repr=False)
class Kt(RadiusRecombination):
    """kt: d_ij = min(pT_i^2, pT_j^2) dR^2 / R^2. Soft particles merge first.

    Args:
        R: The jet radius.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        recombination: The scheme: "E", "pt", "pt2", "Et" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    collider = "pp"

    @property
    def measure(self) -> Measure:
        return GenKtMeasure(float(self.R) ** 2, 1.0)


@dataclass(frozen=True, repr=False)
class _GenKtRecombination(RadiusRecombination):
    p: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("p", self.p)


@dataclass(frozen=True, repr=False)
class GenKt(_GenKtRecombination):
    """Generalised kt: d_ij = min(pT_i^2p, pT_j^2p) dR^2 / R^2.

    Args:
        R: The jet radius.
        p: The exponent: -1 is anti-kt, 0 is Cambridge/Aachen and 1 is kt.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        recombination: The scheme: "E", "pt", "pt2", "Et" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    collider = "pp"

    @property
    def measure(self) -> Measure:
        return GenKtMeasure(float(self.R) ** 2, float(self.p))


@dataclass(frozen=True, repr=False)
class VariableR(Recombination):
    """Variable-R anti-kt: d_ij = min(pT_i^-2, pT_j^-2) dR^2, and d_iB = pT^-2 (rho / pT)^2.

    Args:
        rho: The product of a jet's pT and its radius, in the unit of the momenta.
        min_radius, max_radius: The bounds of the radius rho / pT.
        min_pt: The minimum pT of a jet.
        recombination: The scheme: "E", "pt", "pt2", "Et" or "WTA".

    Raises:
        ValueError: A parameter is out of range.
    """

    collider = "pp"

    rho: float
    min_radius: float
    max_radius: float
    min_pt: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("rho", self.rho, above=0, at_most=MAX_MOMENTUM)
        require_number("max_radius", self.max_radius, above=0, at_most=MAX_RADIUS)
        require_number("min_radius", self.min_radius, at_least=0)
        require_number("min_pt", self.min_pt, at_least=0)
        if self.min_radius > self.max_radius:
            raise ValueError(f"min_radius={self.min_radius} exceeds max_radius={self.max_radius}")

    @property
    def measure(self) -> Measure:
        return VariableRMeasure(
            float(self.max_radius) ** 2, float(self.min_radius) ** 2, float(self.rho) ** 2
        )

    @property
    def cut(self) -> tuple[int, float]:
        return jet_selection.MIN_PT, self.min_pt


@dataclass(frozen=True, repr=False)
class EEGenKt(EERecombination, _GenKtRecombination):
    """e+e- generalised kt: d_ij = min(E_i^2p, E_j^2p) (1 - cos theta) / (1 - cos R).

    Args:
        R: The jet radius, in radians. For R > pi the divisor is 3 + cos R.
        p: The exponent: -1 is anti-kt, 0 is Cambridge/Aachen and 1 is kt.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        min_energy: The minimum energy of a jet, applied after the other cut.
        recombination: The scheme: "E" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    @property
    def measure(self) -> Measure:
        divisor = 2 * math.sin(self.R / 2) ** 2 if math.pi >= self.R else 3 + math.cos(self.R)
        return EEGenKtMeasure(2 * divisor, float(self.p))


@dataclass(frozen=True, repr=False)
class Valencia(EERecombination, RadiusRecombination):
    """Valencia: d_ij = 2 min(E_i^2beta, E_j^2beta) (1 - cos theta) / R^2, with a beam distance.

    The beam distance is d_iB = E^2beta sin^2gamma theta_iB, where theta_iB is the polar angle.

    Args:
        R: The jet radius at a polar angle of 90 degrees.
        beta: The order of merging: 1 is as in kt, 0 is by angle, and -1 is as in anti-kt.
        gamma: How fast jets shrink towards the beam. With 0, they do not.
        min_pt, n_jets, d_cut, y_cut: At most one cut; see `History.inclusive` and `exclusive`.
        min_energy: The minimum energy of a jet, applied after the other cut.
        recombination: The scheme: "E" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    beta: float
    gamma: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("beta", self.beta)
        require_number("gamma", self.gamma)

    @property
    def measure(self) -> Measure:
        return ValenciaMeasure(float(self.R) ** 2, float(self.beta), float(self.gamma))


@dataclass(frozen=True, repr=False)
class _BeamlessRecombination(EERecombination, ExclusiveRecombination):
    def __post_init__(self) -> None:
        super().__post_init__()
        require_exactly_one(n_jets=self.n_jets, y_cut=self.y_cut, d_cut=self.d_cut)


@dataclass(frozen=True, repr=False)
class Durham(_BeamlessRecombination):
    """Durham: y_ij = 2 min(E_i^2, E_j^2) (1 - cos theta) / E_vis^2.

    Args:
        n_jets, d_cut, y_cut: Exactly one cut; see `History.exclusive`.
        min_energy: The minimum energy of a jet, applied after the other cut.
        recombination: The scheme: "E" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    @property
    def measure(self) -> Measure:
        return EEGenKtMeasure(math.inf, 1.0)


@dataclass(frozen=True, repr=False)
class Jade(_BeamlessRecombination):
    """JADE: y_ij = 2 E_i E_j (1 - cos theta) / E_vis^2.

    Args:
        n_jets, d_cut, y_cut: Exactly one cut; see `History.exclusive`.
        min_energy: The minimum energy of a jet, applied after the other cut.
        recombination: The scheme: "E" or "WTA".

    Raises:
        ValueError: A parameter is out of range, or the cuts are not as described.
    """

    @property
    def measure(self) -> Measure:
        return PairMass()


@dataclass(frozen=True, repr=False)
class Cambridge(EERecombination):
    """Cambridge for e+e-: pairs are processed in order of increasing angle.

    Args:
        y_cut: A pair merges if its Durham y is below this value. Otherwise its softer pseudojet
            becomes a final jet.
        min_energy: The minimum energy of a jet, applied after the other cut.
        recombination: The scheme: "E" or "WTA".

    Raises:
        ValueError: `y_cut` or `min_energy` is negative, or `recombination` is unknown.
    """

    y_cut: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("y_cut", self.y_cut, at_least=0)

    @property
    def measure(self) -> Measure:
        return EEGenKtMeasure(math.inf, 0.0, float(self.y_cut))

    def require_merge_scales(self) -> None:
        raise ValueError(
            f"the history of Cambridge depends on y_cut={self.y_cut}, so it defines no other jets "
            "and no merge scales: cluster again with another y_cut"
        )
