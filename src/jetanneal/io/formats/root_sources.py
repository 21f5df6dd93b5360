"""The `ColumnSource` of a TTree and of an RNTuple."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import awkward as ak
import uproot

from jetanneal.errors import FileFormatError
from jetanneal.io.column_source import ColumnBatch, ColumnSource, EntryShape
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.schema import CHUNK_PARTICLES

_BYTES_PER_PARTICLE = 20
_SIMPLE_TYPE_NAME = re.compile(
    r"(std::vector<|ROOT::VecOps::RVec<)?(bool|float|double|std::u?int\d+_t)>?"
)


class TTreeSource(ColumnSource):
    """Each branch without sub-branches is a column."""

    def __init__(self, tree: Any) -> None:
        self._branches: dict[str, Any] = {}
        self._top_level_names: set[str] = set()
        for branch in tree.branches:
            self._add_branch(branch, "")
        counter_names = _build_counter_names(self._branches)
        self.column_names = [name for name in self._branches if name not in counter_names]
        self._entry_count = tree.num_entries

    def _add_branch(self, branch: Any, parent_name: str) -> None:
        """Delphes can write two branches with the same name. The second becomes `Name;2`."""
        name = branch.name.rstrip(".")
        if parent_name:
            stem = parent_name.partition(";")[0]
            name = name.removeprefix(f"{stem}.").removeprefix(f"{stem.rpartition('.')[2]}.")
            name = f"{parent_name}.{name}"
        elif branch.branches:
            name = f"{name};2" if name in self._top_level_names else name
            self._top_level_names.add(name)
        for child in branch.branches:
            self._add_branch(child, name)
        if not branch.branches:
            self._branches.setdefault(name, branch)

    def get_entry_shape(self, column_name: str) -> EntryShape:
        with translate_library_errors("ROOT"):
            interpretation = self._branches[column_name].interpretation
        if isinstance(interpretation, uproot.AsDtype):
            return tuple(interpretation.inner_shape)
        if isinstance(interpretation, uproot.AsJagged):
            return (None, *getattr(interpretation.content, "inner_shape", ()))
        return () if isinstance(interpretation, uproot.AsStrings) else (None,)

    def get_entry_count(self, column_name: str) -> int:
        return self._entry_count

    def get_split_points(self, column_name: str) -> list[int]:
        with translate_library_errors("ROOT"):
            return list(self._branches[column_name].entry_offsets[:-1])

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        branches = {name: self._branches[name] for name in column_names}
        with translate_library_errors("ROOT"):
            byte_count = sum(branch.member("fTotBytes") for branch in branches.values())
        min_batch_size = (
            CHUNK_PARTICLES * _BYTES_PER_PARTICLE * self._entry_count // max(byte_count, 1)
        )
        batch_starts = [0]
        for start in self.get_split_points(column_names[0]):
            if start - batch_starts[-1] >= max(min_batch_size, 1):
                batch_starts.append(start)
        return _read_aligned_batches(branches, entries, batch_starts, self._entry_count)


def _build_counter_names(branches: dict[str, Any]) -> set[str]:
    """A flat tree stores the length of the list `jets` or `jets_px` in the branch `njets`."""
    return {
        f"n{stem}"
        for name, branch in branches.items()
        for stem in (name, name.rpartition("_")[0])
        if f"n{stem}" in branches and branch.count_branch is branches[f"n{stem}"]
    }


class RNTupleSource(ColumnSource):
    """Each field is a column."""

    def __init__(self, ntuple: Any) -> None:
        with translate_library_errors("ROOT"):
            # `keys()` takes seconds on the thousands of fields of NanoAOD.
            self._fields = {field.path: field for field in ntuple.all_fields if field.path}
            self._entry_count = ntuple.num_entries
            self._clusters = ntuple.cluster_summaries
        # NanoAOD's anonymous collections duplicate its named fields.
        self.column_names = [name for name in self._fields if not name.startswith("_")]

    def get_entry_shape(self, column_name: str) -> EntryShape:
        field = self._fields[column_name]
        with translate_library_errors("ROOT"):
            # Reading an empty array takes a millisecond, and NanoAOD has thousands of fields.
            if "." not in column_name and (match := _SIMPLE_TYPE_NAME.fullmatch(field.typename)):
                return (None,) if match[1] else ()
            entry_type = field.array(entry_stop=0).type.content
        return _compute_type_shape(entry_type)

    def get_entry_count(self, column_name: str) -> int:
        return self._entry_count

    def get_split_points(self, column_name: str) -> list[int]:
        return [cluster.num_first_entry for cluster in self._clusters]

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        fields = {name: self._fields[name] for name in column_names}
        batch_starts = self.get_split_points(column_names[0])
        return _read_aligned_batches(fields, entries, batch_starts, self._entry_count)


def _compute_type_shape(entry_type: Any) -> EntryShape:
    """A record has the shape of a list, so that it is never taken for a number."""
    if isinstance(entry_type, ak.types.OptionType):
        return _compute_type_shape(entry_type.content)
    if isinstance(entry_type, ak.types.NumpyType) or entry_type.parameter("__array__") == "string":
        return ()
    if isinstance(entry_type, ak.types.ListType | ak.types.RegularType):
        return (getattr(entry_type, "size", None), *_compute_type_shape(entry_type.content))
    return (None,)


def _read_aligned_batches(
    columns: dict[str, Any], entries: range, batch_starts: list[int], entry_count: int
) -> Iterator[ColumnBatch]:
    """Split `entries` at basket or cluster boundaries, because uproot decodes each completely."""
    inner_starts = [start for start in batch_starts if entries.start < start < entries.stop]
    for start, stop in pairwise([entries.start, *inner_starts, entries.stop]):
        with translate_library_errors("ROOT"):
            batch = {
                name: column.array(entry_start=start, entry_stop=stop)
                for name, column in columns.items()
            }
        for name, values in batch.items():
            if len(values) != stop - start:
                raise FileFormatError(
                    f"incomplete ROOT file: the tree has {entry_count:,} entries, "
                    f"but branch {name} has no entry {start + len(values):,}"
                )
        yield ColumnBatch(batch, stop / entry_count)
