"""The columns of an HDF5 file: plain datasets, and the tables of pandas, without unpickling."""

import pickletools
from typing import Any

import awkward as ak
import h5py
import numpy as np

from jetanneal.errors import FileFormatError
from jetanneal.io.adapters.array_source import ArrayColumn, count_values, list_array_columns
from jetanneal.io.column_source import ColumnValues, EntryShape
from jetanneal.io.library_errors import translate_library_errors

# An estimate for a variable-length entry, whose size only reading reveals.
_TYPICAL_LIST_LENGTH = 250
_LITERAL_OPCODES = ("STRING", "UNICODE", "INT", "LONG")
_LIST_OPCODES = ("MARK", "LIST", "APPEND", "PUT", "STOP")


class DatasetArray:
    """The `StoredArray` of a dataset."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self.dtype = dataset.dtype
        self._is_string = h5py.check_string_dtype(self.dtype) is not None
        self._list_dtype = None if self._is_string else h5py.check_vlen_dtype(self.dtype)
        self.shape: EntryShape = dataset.shape
        self.entry_size = count_values(dataset.shape[1:], self.dtype)
        if self._list_dtype is not None:
            self.shape, self.entry_size = (*dataset.shape, None), _TYPICAL_LIST_LENGTH
        self.storage_length: int | None = dataset.chunks[0] if dataset.chunks else 1

    def read_entries(self, start: int, stop: int) -> ColumnValues:
        with translate_library_errors("HDF5"):
            if self._is_string:
                return self._dataset.asstr("utf-8")[start:stop].astype(str)
            if not self.dtype.hasobject:
                return self._read_unconverted(start, stop)
            entries = self._dataset[start:stop]
            if self._list_dtype is None:
                return entries
            counts = np.fromiter(map(len, entries), np.int64, len(entries))
            return ak.unflatten(np.concatenate(list(entries)), counts)

    def _read_unconverted(self, start: int, stop: int) -> Any:
        """Read in the file's own type: HDF5 cannot convert the bit fields of PyTables' booleans."""
        shape = (stop - start, *self._dataset.shape[1:])
        values = np.empty(shape, self.dtype)
        file_space, file_type = self._dataset.id.get_space(), self._dataset.id.get_type()
        if file_type.get_size() != self.dtype.itemsize:
            return self._dataset[start:stop]
        file_space.select_hyperslab((start, *[0] * (len(shape) - 1)), shape)
        self._dataset.id.read(h5py.h5s.create_simple(shape), file_space, values, file_type)
        return values


def find_columns(file: Any) -> dict[str, ArrayColumn]:
    """The columns by their dotted paths. Those of a single pandas table have no prefix."""
    with translate_library_errors("HDF5"):
        nodes = {"": file}
        file.visititems(nodes.__setitem__)
        # Visiting is alphabetical, and iteration is in order of creation if the file tracks it.
        nodes = {name: nodes[name] for name in (*file, *nodes) if name in nodes}
        frame_names = [name for name, node in nodes.items() if "pandas_type" in node.attrs]
        frame_prefixes = tuple(f"{name}/" for name in frame_names)
        arrays = {
            name: DatasetArray(node)
            for name, node in nodes.items()
            if _is_self_contained_dataset(node) and not name.startswith(frame_prefixes)
        }
        frames = {name: _list_frame_blocks(nodes[name]) for name in frame_names}
    columns: dict[str, ArrayColumn] = {}
    for name, array in arrays.items():
        columns |= list_array_columns(name.replace("/", "."), array)
    for name, blocks in frames.items():
        prefix = f"{name.replace('/', '.')}." if len(frames) > 1 else ""
        columns |= _list_frame_columns(prefix, blocks)
    return columns


def _is_self_contained_dataset(node: Any) -> bool:
    """False for a scalar, a pickled PyTables object, or raw storage in another file."""
    return (
        isinstance(node, h5py.Dataset)
        and bool(node.shape)
        and "PSEUDOATOM" not in node.attrs
        and not node.external
    )


type _Block = tuple[ArrayColumn, list[str] | bytes]
"""A column of shape (rows,) or (rows, n), and its names or their pickled list."""


def _list_frame_blocks(group: Any) -> list[_Block]:
    """pandas stores the columns of each type as one block, in "table" or in "fixed" format."""
    if "table" in group:
        table = group["table"]
        array = DatasetArray(table)
        return [
            (ArrayColumn(array, field), bytes(table.attrs[f"{field}_kind"]))
            for field in table.dtype.names[1:]
        ]
    return [
        (ArrayColumn(DatasetArray(values)), list(map(_format_name, group[f"block{i}_items"][:])))
        for i in range(group.attrs.get("nblocks", 0))
        if _is_self_contained_dataset(values := group[f"block{i}_values"])
        # An empty block is stored as a placeholder with this attribute.
        and "shape" not in values.attrs
    ]


def _list_frame_columns(prefix: str, blocks: list[_Block]) -> dict[str, ArrayColumn]:
    columns = {}
    for block, stored_names in blocks:
        names = _parse_name_list(stored_names) if isinstance(stored_names, bytes) else stored_names
        shape = block.array.dtype[block.field].shape if block.field else block.array.shape[1:]
        if shape != (len(names),) and (shape or len(names) != 1):
            raise FileFormatError(f"unsupported pandas table: {len(names)} names for shape {shape}")
        if len(blocks) == 1 and len(names) > 1 and names == list(map(str, range(len(names)))):
            return {prefix.removesuffix(".") or "particles": block}
        for position, name in enumerate(names):
            columns[prefix + name] = block._replace(position=position if shape else None)
    return columns


def _format_name(name: object) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)


def _parse_name_list(pickled_list: bytes) -> list[str]:
    """The literals of a pickled list. `genops` only tokenises, so no code can run."""
    with translate_library_errors("HDF5"):
        operations = [
            (opcode.name, argument) for opcode, argument, _ in pickletools.genops(pickled_list)
        ]
    if any(name not in (*_LITERAL_OPCODES, *_LIST_OPCODES) for name, _ in operations):
        raise FileFormatError(
            "the column names are pickled objects, and loading them could run code: "
            "save the table with strings or integers as column names"
        )
    return [str(argument) for name, argument in operations if name in _LITERAL_OPCODES]
