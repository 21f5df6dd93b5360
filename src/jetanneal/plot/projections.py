"""Projections of directions onto plot coordinates: (eta, phi) for pp, and Hammer's for e+e-.

Both classes have the same methods. The "energy" of a momentum is its pT for pp and its E for e+e-.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jetanneal.array_types import Float64Array
from jetanneal.events.momenta import Momenta
from jetanneal.plot.style import GREY, LIGHT_GREY

_UNIT_GRID = np.linspace(-1, 1, 161)
# Coarser, since the e+e- algorithms cluster the points of a mesh in quadratic time.
_SPHERE_MESH = np.meshgrid(np.linspace(-1, 1, 121) * 0.999, np.linspace(-1, 1, 61) * 0.99)
_PHI_TICK_LABELS = ("−π", "−π/2", "0", "π/2", "π")
# The default `max_eta` lies in this range, and excludes at most this fraction of the summed pT.
_MAX_ETA_RANGE = (3, 10)
_MAX_HIDDEN_PT_FRACTION = 0.05


@dataclass(frozen=True)
class PlaneProjection:
    """The (eta, phi) plane with |eta| <= `max_eta`."""

    max_eta: float
    energy_label = "$p_T$"

    @classmethod
    def from_particles(cls, particles: Momenta) -> PlaneProjection:
        """Choose the integer `max_eta` that shows all but `_MAX_HIDDEN_PT_FRACTION` of the pT."""
        pt, abs_eta = cls.compute_energies(particles), np.abs(cls.project_momenta(particles)[0])
        if not pt.any():
            return cls(_MAX_ETA_RANGE[0])
        eta_quantile = np.quantile(
            abs_eta, 1 - _MAX_HIDDEN_PT_FRACTION, weights=pt, method="inverted_cdf"
        )
        return cls(float(np.clip(np.ceil(eta_quantile + 0.3), *_MAX_ETA_RANGE)))

    @staticmethod
    def compute_energies(momenta: Momenta) -> Float64Array:
        return np.hypot(momenta.px, momenta.py)

    @staticmethod
    def project_momenta(momenta: Momenta) -> tuple[Float64Array, Float64Array]:
        pt = np.maximum(np.hypot(momenta.px, momenta.py), 1e-100)
        return np.arcsinh(momenta.pz / pt), np.arctan2(momenta.py, momenta.px)

    def build_mesh(self) -> tuple[Float64Array, Float64Array, Float64Array]:
        """A grid over the plot: x, y, and a massless four-momentum in each point's direction."""
        eta, phi = np.meshgrid(self.max_eta * _UNIT_GRID, np.pi * _UNIT_GRID[:-1] + np.pi / 160)
        return eta, phi, np.stack(_compute_unit_pt_momenta(eta, phi), axis=-1)

    @staticmethod
    def compute_cluster_directions(clusters: Any) -> Momenta:
        eta, phi = np.asarray(clusters.eta), np.asarray(clusters.phi)
        return Momenta.from_columns(*_compute_unit_pt_momenta(eta, phi))

    def draw_frame(self, ax: Axes) -> None:
        ax.set(xlim=(-self.max_eta, self.max_eta), ylim=(-np.pi, np.pi), aspect="equal")
        ax.set(xlabel="η", ylabel="φ")
        ax.set_yticks(np.linspace(-np.pi, np.pi, len(_PHI_TICK_LABELS)), _PHI_TICK_LABELS)


@dataclass(frozen=True)
class SphereProjection:
    """Hammer's equal-area projection, with the beams at the poles."""

    central_phi: float
    energy_label = "$E$"

    @classmethod
    def from_particles(cls, particles: Momenta) -> SphereProjection:
        """Choose the multiple of 30 degrees that minimises the pT near the boundary meridian."""
        candidates = np.pi / 6 * np.array(sorted(range(-5, 7), key=abs))
        longitudes = np.arctan2(particles.py, particles.px) - candidates[:, np.newaxis]
        boundary_weights = np.exp(-8 * (1 + np.cos(longitudes)))
        return cls(candidates[np.argmin(boundary_weights @ np.hypot(particles.px, particles.py))])

    @staticmethod
    def compute_energies(momenta: Momenta) -> Float64Array:
        return momenta.E

    def project_momenta(self, momenta: Momenta) -> tuple[Float64Array, Float64Array]:
        longitude = self._compute_longitude(np.arctan2(momenta.py, momenta.px))
        return _project_hammer(longitude, np.arctan2(momenta.pz, np.hypot(momenta.px, momenta.py)))

    def build_mesh(self) -> tuple[Float64Array, Float64Array, Float64Array]:
        """A grid over the plot: x, y, and a massless four-momentum in each point's direction."""
        longitude, latitude = np.pi * _SPHERE_MESH[0], np.pi / 2 * _SPHERE_MESH[1]
        phi, pt = longitude + self.central_phi, np.cos(latitude)
        columns = [pt * np.cos(phi), pt * np.sin(phi), np.sin(latitude), np.ones_like(phi)]
        return *_project_hammer(longitude, latitude), np.stack(columns, axis=-1)

    @staticmethod
    def compute_cluster_directions(clusters: Any) -> Momenta:
        return Momenta.from_columns(clusters.x, clusters.y, clusters.z, np.ones(len(clusters)))

    def draw_frame(self, ax: Axes) -> None:
        """Draw the graticule, at intervals of 30 degrees, and the boundary."""
        line_style: dict[str, Any] = {"color": LIGHT_GREY, "linewidth": 0.5, "zorder": 0.5}
        text_style: dict[str, Any] = {"color": GREY, "fontsize": "x-small", "zorder": 0.5}
        latitudes = _UNIT_GRID * np.pi / 2
        for phi_degrees in range(-150, 181, 30):
            longitude = self._compute_longitude(np.radians(phi_degrees))
            ax.plot(*_project_hammer(longitude, latitudes), **line_style)
            if phi_degrees % 90 == 0 and abs(longitude) < 3:
                label = f"φ = {phi_degrees}°".replace("-", "−")
                position = _project_hammer(longitude, -0.03)
                ax.annotate(label, position, ha="center", va="top", **text_style)
        for theta_degrees in range(30, 180, 30):
            x, y = _project_hammer(_UNIT_GRID * np.pi, np.radians(90 - theta_degrees))
            ax.plot(x, y, **line_style)
            position = 1.03 * x[0], 1.06 * y[0]
            ax.annotate(f"θ = {theta_degrees}°", position, ha="right", va="center", **text_style)
        for boundary in (-np.pi, np.pi):
            ax.plot(*_project_hammer(boundary, latitudes), color="black", linewidth=0.8, zorder=0.5)
        ax.set(xlim=(-2.45, 2.1), ylim=(-1.1, 1.1), aspect="equal")
        ax.set_axis_off()

    def _compute_longitude(self, phi: Any) -> Any:
        """`phi` - `central_phi`, wrapped into [-pi, pi)."""
        return (phi - self.central_phi + np.pi) % (2 * np.pi) - np.pi


def _compute_unit_pt_momenta(eta: Float64Array, phi: Float64Array) -> list[Float64Array]:
    """px, py, pz and E of massless momenta with pT = 1."""
    return [np.cos(phi), np.sin(phi), np.sinh(eta), np.cosh(eta)]


def _project_hammer(longitude: Any, latitude: Any) -> tuple[Any, Any]:
    """Map the sphere onto the ellipse (x / 2)^2 + y^2 <= 1."""
    scale = np.sqrt(1 + np.cos(latitude) * np.cos(longitude / 2))
    return 2 * np.cos(latitude) * np.sin(longitude / 2) / scale, np.sin(latitude) / scale


type Projection = PlaneProjection | SphereProjection
PROJECTIONS: dict[str, type[Projection]] = {"pp": PlaneProjection, "ee": SphereProjection}
