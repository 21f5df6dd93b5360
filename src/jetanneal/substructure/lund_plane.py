"""The primary Lund plane: the splittings along a jet's harder Cambridge/Aachen branch."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import InvalidPolicy
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import build_records, compute_offsets, mask_values
from jetanneal.jets.recombination.history_arrays import HistoryArrays
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.kinematics import MIN_PT_SQUARED, wrap_phi_simd
from jetanneal.kernels.math_float64 import compute_atan2
from jetanneal.kernels.simd import LANES_64
from jetanneal.substructure.base import collect_constituents
from jetanneal.substructure.declustering import (
    CAMBRIDGE_AACHEN,
    E_SCHEME,
    JetTree,
    allocate_node_momenta,
    compute_node_pt_squared,
    decluster_node,
    get_momentum,
    is_merged_node,
    replay_history,
    run_on_histories,
)
from jetanneal.substructure.geometry import MIN_DISTANCE, compute_y_phi_pt

_FIELDS = ("delta_r", "kt", "z", "mass", "psi")
# The first of the four rows that hold each branch's momentum.
_HARDER_ROW, _SOFTER_ROW = 0, 4


def compute_lund_plane(
    jets: Any,
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ak.Array:
    """Decluster each jet along its harder Cambridge/Aachen branch.

    Args:
        jets: A result or an array of constituents, as for `groom_jets`.
        particle_weight: As for `groom_jets`.
        coordinates: As for `groom_jets`.
        threads: As for `groom_jets`.
        invalid: As for `groom_jets`.

    Returns:
        For each jet, a list of its splittings into a harder branch a and a softer branch b, last
        merge first. The fields are `delta_r`; `kt` = pT_b delta_r; `z` = pT_b / (pT_a + pT_b);
        the `mass` of the pair; and `psi` = atan2(y_b - y_a, phi_b - phi_a), which is None if
        `delta_r` is 0.

    Raises:
        SchemaError: The momentum fields are missing, or unnamed columns are not px, py, pz, E.
        EventError: A momentum is invalid and `invalid` is "raise".
    """
    batch = collect_constituents(jets, particle_weight, coordinates, invalid).batch
    counts, values = run_on_histories(
        _decluster_primary_branches, batch, CAMBRIDGE_AACHEN, threads=threads
    )
    columns = dict(zip(_FIELDS, values, strict=True))
    columns["psi"] = mask_values(columns["psi"], columns["delta_r"] > MIN_DISTANCE)
    return batch.nesting.wrap_event_lists(build_records(columns), compute_offsets(counts))


@compile_kernel
def _decluster_primary_branches(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    history: HistoryArrays,
) -> tuple[Int64Array, tuple[Float64Array, ...]]:
    """The number of primary splittings of each jet, and a column for each of `_FIELDS`."""
    counts, node_momenta = np.zeros(len(offsets) - 1, np.int64), allocate_node_momenta(offsets)
    branches, total = np.empty((8, offsets[-1] + LANES_64)), 0
    for jet_index in range(len(counts)):
        if is_cancelled(cancellation_flag):
            break
        start, end = offsets[jet_index], offsets[jet_index + 1]
        count = _append_splittings(momenta, history, start, end, node_momenta, branches, total)
        counts[jet_index], total = count, total + count
    values = np.empty((len(_FIELDS), total + LANES_64))
    for i in range(0, total, LANES_64):
        _store_lund_variables(branches, i, values)
    delta_r, kt, z, mass, psi = values[0], values[1], values[2], values[3], values[4]
    return counts, (delta_r[:total], kt[:total], z[:total], mass[:total], psi[:total])


@compile_inline
def _append_splittings(
    momenta: Momenta,
    history: HistoryArrays,
    start: int,
    end: int,
    node_momenta: Float64Array,
    branches: Float64Array,
    first_column: int,
) -> int:
    """Fill a column of `branches` for each primary splitting of one jet, and return their count."""
    tree, count = JetTree(history, start, end, node_momenta), 0
    node = replay_history(tree, momenta, E_SCHEME)
    while is_merged_node(tree, node):
        node, softer, _ = decluster_node(tree, node)
        if compute_node_pt_squared(tree, node) <= MIN_PT_SQUARED:
            break  # both branches lie along the beam
        harder_p, softer_p = get_momentum(node_momenta, node), get_momentum(node_momenta, softer)
        column = np.uint64(first_column + count)
        for axis in range(4):
            branches[_HARDER_ROW + axis, column] = harder_p[axis]
            branches[_SOFTER_ROW + axis, column] = softer_p[axis]
        count += 1
    return count


@compile_inline
def _store_lund_variables(branches: Float64Array, i: int, values: Float64Array) -> None:
    """Compute one vector of splittings. As in FastJet, a negative m^2 gives a negative mass."""
    harder_y, harder_phi, harder_pt = compute_y_phi_pt(branches, _HARDER_ROW, i)
    softer_y, softer_phi, softer_pt = compute_y_phi_pt(branches, _SOFTER_ROW, i)
    dy, dphi = softer_y - harder_y, wrap_phi_simd(softer_phi - harder_phi)
    delta_r = simd.sqrt(dy * dy + dphi * dphi)
    px, py = _sum_component(branches, 0, i), _sum_component(branches, 1, i)
    pz, energy = _sum_component(branches, 2, i), _sum_component(branches, 3, i)
    mass_squared = (energy + pz) * (energy - pz) - (px * px + py * py)
    mass = simd.sqrt(simd.absolute(mass_squared))
    simd.store(values, (0, i), delta_r)
    simd.store(values, (1, i), softer_pt * delta_r)
    simd.store(values, (2, i), softer_pt / (softer_pt + harder_pt))
    simd.store(values, (3, i), simd.where(mass_squared < 0, 0.0 - mass, mass))
    simd.store(values, (4, i), compute_atan2(dy, dphi))


@compile_inline
def _sum_component(branches: Float64Array, axis: int, i: int) -> simd.Vector:
    harder = simd.load(branches, (_HARDER_ROW + axis, i))
    return harder + simd.load(branches, (_SOFTER_ROW + axis, i))
