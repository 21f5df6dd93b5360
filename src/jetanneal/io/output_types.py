"""One type for all chunks of an output, although its inputs can differ in theirs."""

from collections.abc import Iterable, Iterator

import awkward as ak
import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.io.column_source import convert_to_numpy


def unify_chunk_types(chunks: Iterable[ak.Array]) -> Iterator[ak.Array]:
    """The non-empty `chunks` in the type of the first, or one empty chunk if there is no other.

    Raises:
        SchemaError: The conversion would change a value.
    """
    expected_type, empty_chunk = None, None
    for chunk in chunks:
        if not len(chunk):
            empty_chunk = chunk
        elif expected_type is None or chunk.type.content == expected_type:
            expected_type = chunk.type.content
            yield chunk
        else:
            yield _convert_chunk(chunk, expected_type)
    if expected_type is None and empty_chunk is not None:
        yield empty_chunk


@np.errstate(invalid="ignore")
def _convert_chunk(chunk: ak.Array, expected_type: ak.types.RecordType) -> ak.Array:
    columns = {}
    for name, column_type in zip(expected_type.fields, expected_type.contents, strict=True):
        columns[name] = column = ak.enforce_type(chunk[name], column_type)
        values, expected = (ak.to_numpy(ak.ravel(array)) for array in (column, chunk[name]))
        if not np.array_equal(values, expected, equal_nan=values.dtype.kind == "f"):
            raise SchemaError(
                f"the inputs differ in the type of {name}: "
                f"{column_type} and {chunk[name].type.content}"
            )
    return ak.Array(columns)


def mark_null_events(chunk: ak.Array, *, can_store_none: bool) -> ak.Array:
    """`chunk` for an output in which some events are null.

    The column `skipped` marks them. Their lists are None if `can_store_none`, and otherwise empty.
    """
    columns = {name: chunk[name] for name in chunk.fields}
    list_names = [name for name in columns if columns[name].ndim > 1 and columns[name].fields]
    null_mask = np.zeros(len(chunk), bool)
    for name in list_names:
        null_mask |= np.asarray(ak.is_none(columns[name]))
    for name, values in columns.items():
        if name in list_names and can_store_none:
            columns[name] = ak.mask(values, ~null_mask)
        elif values.layout.is_option and values.ndim > 1:
            columns[name] = ak.unflatten(ak.flatten(values), ak.fill_none(ak.num(values), 0))
        elif values.layout.is_option:
            columns[name] = convert_to_numpy(values)
    if list_names:
        columns["skipped"] = null_mask | np.asarray(columns.get("skipped", False))
    return ak.Array(columns)
