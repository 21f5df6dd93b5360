"""Ratios of energy correlation functions, with z_i = pT_i / sum pT and theta_ij = dR_ij^beta:

    e2   = sum_{i<j}   z_i z_j theta_ij
    e3   = sum_{i<j<k} z_i z_j z_k theta_ij theta_ik theta_jk
    v_e3 = the same sum with only the v smallest of the three angles

C2 = e3 / e2^2, D2 = e3 / e2^3, N2 = 2_e3 / e2^2 and M2 = 1_e3 / e2.
"""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import InvalidPolicy, require_event_sizes
from jetanneal.events.momenta import Momenta
from jetanneal.events.records import build_event_variables
from jetanneal.events.runner import run_kernel
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel, compile_subroutine
from jetanneal.kernels.simd import LANES_64, Vector
from jetanneal.substructure.base import collect_constituents
from jetanneal.substructure.geometry import (
    MAX_BETA,
    PHI_ROW,
    RAPIDITY_ROW,
    WEIGHT_ROW,
    allocate_point_rows,
    compute_angle,
    compute_displacements,
    project_constituents,
)
from jetanneal.validation import require_number

_FIELDS = ("C2", "D2", "N2", "M2")
# A jet of this size has 2e10 triplets, which take seconds, and a table of angles of 100 MB.
MAX_CONSTITUENTS = 5_000
# n^3 / 6 triplets at 0.2 ns each, in the runner's cost unit.
_CUBED_COUNT_PER_COST = 10_000


def compute_energy_correlators(
    jets: Any,
    beta: float = 1,
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ak.Array:
    """Compute the two-prong discriminants C2, D2, N2 and M2 of each jet.

    Args:
        jets: A result or an array of constituents, as for `groom_jets`.
        beta: The angular exponent.
        particle_weight: As for `groom_jets`.
        coordinates: As for `groom_jets`.
        threads: As for `groom_jets`.
        invalid: As for `groom_jets`.

    Returns:
        A record of `C2`, `D2`, `N2` and `M2` for each jet. They are None for fewer than three
        constituents, and if all have the same direction.

    Raises:
        ValueError: `beta` is invalid.
        SchemaError: The momentum fields are missing, or unnamed columns are not px, py, pz, E.
        EventError: A jet has more than 5,000 constituents; or a momentum is invalid and `invalid`
            is "raise".
    """
    require_number("beta", beta, above=0, at_most=MAX_BETA)
    batch = collect_constituents(jets, particle_weight, coordinates, invalid).batch
    require_event_sizes(batch, MAX_CONSTITUENTS)
    ratios = run_kernel(
        _compute_ratios,
        batch,
        float(beta),
        threads=threads,
        estimate_cost=lambda counts: counts + counts**3 // _CUBED_COUNT_PER_COST,
    )
    return build_event_variables(batch, dict(zip(_FIELDS, ratios.T, strict=True)))


@compile_kernel
def _compute_ratios(
    momenta: Momenta, offsets: Int64Array, cancellation_flag: CancellationFlag, beta: float
) -> Float64Array:
    """A row of C2, D2, N2 and M2 for each jet, with NaN where they are undefined."""
    ratios = np.full((len(offsets) - 1, len(_FIELDS)), np.nan)
    points = allocate_point_rows(4, offsets)
    capacity = points.shape[1]
    angles, column_block = np.empty(capacity * capacity // 2), np.empty((capacity, LANES_64))
    for jet_index in range(len(ratios)):
        count = project_constituents(momenta, offsets[jet_index], offsets[jet_index + 1], points)
        if count >= 3:
            e2, e3, e3_two_angles, e3_one_angle = _sum_correlations(
                points, count, beta, angles, column_block, cancellation_flag
            )
            ratios[jet_index, 0], ratios[jet_index, 1] = e3 / e2**2, e3 / e2**3
            ratios[jet_index, 2], ratios[jet_index, 3] = e3_two_angles / e2**2, e3_one_angle / e2
    return ratios


@compile_subroutine
def _sum_correlations(
    points: Float64Array,
    count: int,
    beta: float,
    angles: Float64Array,
    column_block: Float64Array,
    cancellation_flag: CancellationFlag,
) -> tuple[float, float, float, float]:
    """e2, e3, 2_e3 and 1_e3. Each lane holds one k, and sums over the pairs i < j < k.

    Row j of `column_block` is theta_jk, or 0 for j >= k, which makes every term of that lane 0.
    `angles` is the packed triangle of theta_ij, with the row of j at j (j - 1) / 2.
    """
    e2 = e3 = e3_two_angles = e3_one_angle = simd.splat(0.0)
    for k in range(0, count, LANES_64):
        if is_cancelled(cancellation_flag):
            break
        _fill_angles(points, k, beta, angles, column_block)
        k_weights = simd.load(points, (WEIGHT_ROW, k))
        for j in range(min(k + LANES_64, count) - 1):
            theta_jk, weights = simd.load(column_block, (j, 0)), k_weights * points[WEIGHT_ROW, j]
            sums = _sum_triplet_terms(points, j, theta_jk, angles, column_block)
            e2 += weights * theta_jk
            e3 += weights * theta_jk * sums[0]
            e3_two_angles += weights * sums[1]
            e3_one_angle += weights * sums[2]
    return simd.total(e2), simd.total(e3), simd.total(e3_two_angles), simd.total(e3_one_angle)


@compile_inline
def _fill_angles(
    points: Float64Array, k: int, beta: float, angles: Float64Array, column_block: Float64Array
) -> None:
    """Compute theta_jk for the vector of points at column `k`, and append their packed rows."""
    lane_indices = simd.lane_numbers(simd.splat(0.0)) + k
    for j in range(k + LANES_64):
        dy, dphi = compute_displacements(points, k, points[RAPIDITY_ROW, j], points[PHI_ROW, j])
        theta = compute_angle(dy, dphi, beta)
        simd.store(column_block, (j, 0), simd.where(lane_indices > j, theta, 0.0))
    for lane in range(LANES_64):
        row_start = _get_row_start(k + lane)
        for i in range(k + lane):
            angles[np.uint64(row_start + i)] = column_block[i, lane]


@compile_inline
def _sum_triplet_terms(
    points: Float64Array, j: int, theta_jk: Vector, angles: Float64Array, column_block: Float64Array
) -> tuple[Vector, Vector, Vector]:
    """Sums over i < j of z_i times: theta_ij theta_ik; the two smallest angles; the smallest."""
    products = two_smallest = smallest = simd.splat(0.0)
    row_start = _get_row_start(j)
    for i in range(j):
        theta_ij, theta_ik = angles[np.uint64(row_start + i)], simd.load(column_block, (i, 0))
        weight = points[WEIGHT_ROW, i]
        lower, upper = simd.minimum(theta_ik, theta_jk), simd.maximum(theta_ik, theta_jk)
        products += theta_ik * (weight * theta_ij)
        two_smallest += lower * weight * simd.minimum(upper, theta_ij)
        smallest += weight * simd.minimum(lower, theta_ij)
    return products, two_smallest, smallest


@compile_inline
def _get_row_start(j: int) -> int:
    return j * (j - 1) >> 1
