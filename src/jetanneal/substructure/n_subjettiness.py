"""N-subjettiness: tau_N = sum_i pT_i min_k dR_ik^beta / (R^beta sum_i pT_i), for N axes k."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import InvalidPolicy
from jetanneal.events.momenta import Momenta
from jetanneal.events.records import build_event_variables
from jetanneal.jets.recombination.history_arrays import HistoryArrays
from jetanneal.jets.recombination.measures import GenKtMeasure
from jetanneal.jets.recombination.schemes import SCHEMES
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel, compile_subroutine
from jetanneal.kernels.kinematics import compute_phi, compute_rapidity
from jetanneal.kernels.simd import LANES_64, Vector
from jetanneal.substructure.base import collect_constituents
from jetanneal.substructure.declustering import (
    E_SCHEME,
    UNBOUNDED_LIMIT,
    JetTree,
    allocate_node_momenta,
    decluster_node,
    get_momentum,
    is_merged_node,
    replay_history,
    run_on_histories,
)
from jetanneal.substructure.geometry import (
    MAX_BETA,
    PHI_ROW,
    RAPIDITY_ROW,
    WEIGHT_ROW,
    allocate_point_rows,
    compute_angle,
    compute_displacements,
    compute_distance_power,
    project_constituents,
)
from jetanneal.validation import require_choice, require_number

type AxesChoice = Literal["one-pass-kt", "kt", "wta-kt"]
_FIELDS = ("tau1", "tau2", "tau3", "tau4")
_MAX_AXES = len(_FIELDS)
_KT_MEASURE = GenKtMeasure(UNBOUNDED_LIMIT, 1.0)
# fjcontrib's limits on the minimisation. It stops short of the minimum, so tau depends on them.
_AXIS_TOLERANCE, _MAX_ITERATIONS = 1e-4, 1000
# The rows of the scratch matrix: each point's nearest axis, and its terms in that axis's update.
_AXIS_INDEX_ROW, _FACTOR_ROW, _DY_TERM_ROW, _DPHI_TERM_ROW = range(4)


def compute_n_subjettiness(
    jets: Any,
    beta: float = 1,
    R: float = 0.8,
    axes: AxesChoice = "one-pass-kt",
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ak.Array:
    """Compute the normalised N-subjettiness of each jet, for N from 1 to 4.

    Args:
        jets: A result or an array of constituents, as for `groom_jets`.
        beta: The angular exponent.
        R: The radius in the normalisation, normally that of the jets.
        axes: "kt" uses the exclusive kt subjets; "wta-kt" those with winner-takes-all
            recombination; and "one-pass-kt" the local minimum of tau that starts from "kt".
        particle_weight: As for `groom_jets`.
        coordinates: As for `groom_jets`.
        threads: As for `groom_jets`.
        invalid: As for `groom_jets`.

    Returns:
        A record of `tau1` to `tau4` for each jet. tau_N is None for fewer than N constituents.

    Raises:
        ValueError: `beta`, `R` or `axes` is invalid.
        SchemaError: The momentum fields are missing, or unnamed columns are not px, py, pz, E.
        EventError: A momentum is invalid and `invalid` is "raise".
    """
    require_number("beta", beta, above=0, at_most=MAX_BETA)
    require_number("R", R, above=0)
    require_choice("axes", axes, ("one-pass-kt", "kt", "wta-kt"))
    batch = collect_constituents(jets, particle_weight, coordinates, invalid).batch
    scheme = SCHEMES["pp"]["WTA" if axes == "wta-kt" else "E"]
    taus = run_on_histories(
        _compute_taus,
        batch,
        _KT_MEASURE,
        *(scheme, float(beta), float(R), axes == "one-pass-kt"),
        scheme=scheme,
        threads=threads,
    )
    return build_event_variables(batch, dict(zip(_FIELDS, taus.T, strict=True)))


@compile_kernel
def _compute_taus(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    history: HistoryArrays,
    scheme: int,
    beta: float,
    radius: float,
    minimise: bool,
) -> Float64Array:
    """A row of tau_1 to tau_4 for each jet, with NaN where it is undefined."""
    taus, normalisation = np.full((len(offsets) - 1, _MAX_AXES), np.nan), radius**-beta
    points, scratch = allocate_point_rows(4, offsets), allocate_point_rows(4, offsets)
    node_momenta, nodes = allocate_node_momenta(offsets), np.empty(_MAX_AXES, np.int64)
    axes = np.empty((2, _MAX_AXES))
    for jet_index in range(len(taus)):
        if is_cancelled(cancellation_flag):
            break
        tree = JetTree(history, offsets[jet_index], offsets[jet_index + 1], node_momenta)
        nodes[0] = replay_history(tree, momenta, scheme)
        count = project_constituents(momenta, tree.start, tree.end, points)
        for axis_count in range(1, min(count, _MAX_AXES) + 1):
            if axis_count > 1 and not _split_newest_subjet(tree, nodes, axis_count - 1):
                break
            for k in range(axis_count):
                node = nodes[k] if scheme == E_SCHEME else _find_winner(tree, nodes[k])
                p = get_momentum(node_momenta, node)
                axes[RAPIDITY_ROW, k], axes[PHI_ROW, k] = compute_rapidity(p), compute_phi(p)
            if minimise:
                _minimise_axes(points, count, axes, axis_count, beta, scratch, cancellation_flag)
            tau = _sum_distances(points, count, axes, axis_count, beta)
            taus[jet_index, axis_count - 1] = tau * normalisation
    return taus


@compile_inline
def _split_newest_subjet(tree: JetTree, nodes: Int64Array, node_count: int) -> bool:
    """Replace the newest of `node_count` subjets by its branches; false if all are particles."""
    newest = 0
    for k in range(1, node_count):
        newest = k if nodes[k] > nodes[newest] else newest
    if not is_merged_node(tree, nodes[newest]):
        return False
    nodes[newest], nodes[node_count], _ = decluster_node(tree, nodes[newest])
    return True


@compile_inline
def _find_winner(tree: JetTree, node: int) -> int:
    """The particle whose direction a winner-takes-all `node` has, up to rounding errors."""
    while is_merged_node(tree, node):
        node = decluster_node(tree, node)[0]
    return node


@compile_subroutine
def _minimise_axes(
    points: Float64Array,
    count: int,
    axes: Float64Array,
    axis_count: int,
    beta: float,
    scratch: Float64Array,
    cancellation_flag: CancellationFlag,
) -> None:
    """Lloyd's algorithm: move each axis to the mean of its points, weighted by pT dR^(beta - 2)."""
    for _ in range(_MAX_ITERATIONS):
        for i in range(0, count, LANES_64):
            axis_indices, dy, dphi = _find_nearest_axes(points, i, axes, axis_count)
            # The tolerance keeps the factor finite for a point on an axis.
            distance_squared = dy * dy + dphi * dphi + _AXIS_TOLERANCE**2
            factor = compute_distance_power(distance_squared, beta) / distance_squared
            factor *= simd.load(points, (WEIGHT_ROW, i))
            simd.store(scratch, (_AXIS_INDEX_ROW, i), axis_indices)
            simd.store(scratch, (_FACTOR_ROW, i), factor)
            simd.store(scratch, (_DY_TERM_ROW, i), factor * dy)
            simd.store(scratch, (_DPHI_TERM_ROW, i), factor * dphi)
        step_sum = 0.0
        for k in range(axis_count):
            step_sum += _move_axis(scratch, count, axes, k)
        if step_sum <= _AXIS_TOLERANCE * axis_count or is_cancelled(cancellation_flag):
            return


@compile_inline
def _move_axis(scratch: Float64Array, count: int, axes: Float64Array, axis_index: int) -> float:
    """Add the weighted mean displacement of the axis's points, and return its length."""
    factors = dy_terms = dphi_terms = simd.splat(0.0)
    for i in range(0, count, LANES_64):
        member_mask = simd.load(scratch, (_AXIS_INDEX_ROW, i)) == axis_index
        factors += simd.where(member_mask, simd.load(scratch, (_FACTOR_ROW, i)), 0.0)
        dy_terms += simd.where(member_mask, simd.load(scratch, (_DY_TERM_ROW, i)), 0.0)
        dphi_terms += simd.where(member_mask, simd.load(scratch, (_DPHI_TERM_ROW, i)), 0.0)
    factor_sum = simd.total(factors)
    if factor_sum == 0:
        return 0.0
    dy, dphi = simd.total(dy_terms) / factor_sum, simd.total(dphi_terms) / factor_sum
    axes[RAPIDITY_ROW, axis_index] += dy
    axes[PHI_ROW, axis_index] += dphi
    return math.sqrt(dy * dy + dphi * dphi)


@compile_inline
def _sum_distances(
    points: Float64Array, count: int, axes: Float64Array, axis_count: int, beta: float
) -> float:
    """The weighted sum of dR^beta from each point to its nearest axis."""
    sums = simd.splat(0.0)
    for i in range(0, count, LANES_64):
        _, dy, dphi = _find_nearest_axes(points, i, axes, axis_count)
        weights = simd.load(points, (WEIGHT_ROW, i))
        sums += weights * compute_angle(dy, dphi, beta)
    return simd.total(sums)


@compile_inline
def _find_nearest_axes(
    points: Float64Array, i: int, axes: Float64Array, axis_count: int
) -> tuple[Vector, Vector, Vector]:
    """For the vector of points at column `i`: the nearest axis's index, and dy and dphi from it."""
    best_dy, best_dphi = compute_displacements(points, i, axes[RAPIDITY_ROW, 0], axes[PHI_ROW, 0])
    best_indices, best_distances = simd.splat(0.0), best_dy * best_dy + best_dphi * best_dphi
    for k in range(1, _MAX_AXES):  # a constant bound lets LLVM unroll the loop
        if k == axis_count:
            break
        dy, dphi = compute_displacements(points, i, axes[RAPIDITY_ROW, k], axes[PHI_ROW, k])
        distances = dy * dy + dphi * dphi
        closer_mask = distances < best_distances
        best_indices = simd.where(closer_mask, k, best_indices)
        best_dy = simd.where(closer_mask, dy, best_dy)
        best_dphi = simd.where(closer_mask, dphi, best_dphi)
        best_distances = simd.minimum(distances, best_distances)
    return best_indices, best_dy, best_dphi
