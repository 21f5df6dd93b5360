"""Recluster the constituents of each jet on the recombination engine, and undo its merges."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import run_kernel
from jetanneal.jets.recombination.engine import cluster_events
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.measures import GenKtMeasure, Measure
from jetanneal.jets.recombination.schemes import SCHEMES, recombine_momenta
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.kinematics import FourMomentum, compute_pt_squared

E_SCHEME = SCHEMES["pp"]["E"]
# R = 1024 joins all particles with pT > 0, and excludes those along the beam.
UNBOUNDED_LIMIT = 2.0**20
CAMBRIDGE_AACHEN = GenKtMeasure(UNBOUNDED_LIMIT, 0.0)
NO_NODE = -1


class JetTree(NamedTuple):
    """The clustering history of one jet, with the momentum of each node."""

    history: HistoryArrays
    start: int
    """The first row of the jet in `history`."""
    end: int
    node_momenta: Float64Array
    """A buffer that `replay_history` fills."""


def run_on_histories(
    kernel: Callable[..., Any],
    batch: EventBatch,
    measure: Measure,
    *arguments: Any,
    scheme: int = E_SCHEME,
    threads: int | None,
) -> Any:
    """As `run_kernel`, with the history of each chunk by `measure` as the fourth argument.

    A cancelled history is incomplete, so `kernel` must poll the flag before each jet.
    """

    def run_chunk(momenta: Momenta, offsets: Int64Array, flag: CancellationFlag) -> Any:
        history = cluster_events(momenta, offsets, flag, measure, scheme)
        return kernel(momenta, offsets, flag, history, *arguments)

    return run_kernel(run_chunk, batch, threads=threads)


@compile_allocating
def allocate_node_momenta(offsets: Int64Array) -> Float64Array:
    return np.empty((2 * compute_max_event_size(offsets), 4))


@compile_inline
def replay_history(tree: JetTree, momenta: Momenta, scheme: int) -> int:
    """Compute the momentum of each node, and return the root: the hardest final pseudojet.

    The root of a jet without constituents is `NO_NODE`.
    """
    history, start, end, node_momenta = tree
    particle_count = end - start
    for i in range(particle_count):
        row = np.uint64(start + i)
        p = momenta.px[row], momenta.py[row], momenta.pz[row], momenta.E[row]
        set_momentum(node_momenta, i, p)
    root, max_pt_squared = NO_NODE, -1.0
    for step_index in range(particle_count):
        row = np.uint64(start + step_index)
        p = get_momentum(node_momenta, history.parent1[row])
        if history.parent2[row] != BEAM_NODE:
            p = recombine_momenta(scheme, p, get_momentum(node_momenta, history.parent2[row]))
            set_momentum(node_momenta, particle_count + step_index, p)
        elif compute_pt_squared(p) > max_pt_squared:
            root, max_pt_squared = history.parent1[row], compute_pt_squared(p)
    return root


@compile_inline
def is_merged_node(tree: JetTree, node: int) -> bool:
    return node >= tree.end - tree.start


@compile_inline
def decluster_node(tree: JetTree, node: int) -> tuple[int, int, float]:
    """The branches of a merged `node`, higher pT first, and the d_ij of their merge."""
    row = np.uint64(tree.start + node - (tree.end - tree.start))
    harder, softer = tree.history.parent1[row], tree.history.parent2[row]
    if compute_node_pt_squared(tree, harder) < compute_node_pt_squared(tree, softer):
        harder, softer = softer, harder
    return harder, softer, tree.history.distance[row]


@compile_inline
def compute_node_pt_squared(tree: JetTree, node: int) -> float:
    return compute_pt_squared(get_momentum(tree.node_momenta, node))


@compile_inline
def get_momentum(rows: Float64Array, row_index: int) -> FourMomentum:
    i = cast_unsigned(row_index)
    return rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]


@compile_inline
def set_momentum(rows: Float64Array, row_index: int, p: FourMomentum) -> None:
    i = cast_unsigned(row_index)
    rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3] = p
