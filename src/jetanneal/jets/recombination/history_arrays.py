"""The clustering history as kernels write and read it."""

from typing import NamedTuple

from jetanneal.array_types import Float64Array, Int32Array

BEAM_NODE = -1


class HistoryArrays(NamedTuple):
    """One row for each clustering step. An event of n particles has exactly n steps.

    Within an event, nodes 0 to n - 1 are the particles, and step k creates node n + k.
    """

    parent1: Int32Array
    parent2: Int32Array
    """`BEAM_NODE` if the step declares `parent1` a final jet."""
    distance: Float64Array
    """The d_ij or d_iB of the step."""
