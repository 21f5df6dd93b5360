"""Four-momenta as flat columns."""

from typing import NamedTuple

import numpy as np
import vector
from awkward.contents import Content
from numpy.typing import ArrayLike

from jetanneal.array_types import BoolArray, Float64Array, Int32Array, Int64Array
from jetanneal.events.nesting import build_records

vector.register_awkward()

RECORD_NAME = "Momentum4D"


class Momenta(NamedTuple):
    """Contiguous, read-only float64 columns: one array type, so each kernel compiles once."""

    px: Float64Array
    py: Float64Array
    pz: Float64Array
    E: Float64Array

    @classmethod
    def from_columns(cls, *columns: ArrayLike) -> Momenta:
        views = [np.ascontiguousarray(column, np.float64).view() for column in columns]
        for view in views:
            view.setflags(write=False)
        return cls(*views)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Momenta:
        """From shape (4, n), with less fixed cost than `from_columns`."""
        view = np.ascontiguousarray(matrix, np.float64).view()
        view.setflags(write=False)
        return cls(view[0], view[1], view[2], view[3])

    def select_rows(self, selection: slice | Int32Array | Int64Array | BoolArray) -> Momenta:
        return Momenta.from_columns(*(column[selection] for column in self))

    def build_records(self) -> Content:
        return build_records(self._asdict(), RECORD_NAME, len(self.px))
