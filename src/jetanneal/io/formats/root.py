"""ROOT TTrees and RNTuples, through uproot. Output is the TTree `Events`, flat as in NanoAOD."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import awkward as ak
import uproot

from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.adapters import columnar
from jetanneal.io.adapters.padded import find_wide_columns
from jetanneal.io.adapters.tabular import read_scalar_columns
from jetanneal.io.column_source import ColumnSource
from jetanneal.io.conventions import apply_output_metadata, find_convention
from jetanneal.io.event_records import flatten_constituents
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.formats.root_generators import find_hepmc_prefix, interpret_generator_record
from jetanneal.io.formats.root_sources import RNTupleSource, TTreeSource
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.particle_collections import build_unknown_collection_error, find_collections
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns, Reader, SplitPoint

_SOURCE_CLASSES = {
    "TTree": TTreeSource,
    "TNtuple": TTreeSource,
    "TNtupleD": TTreeSource,
    "ROOT::RNTuple": RNTupleSource,
}


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    with _open_file(file) as root_file:
        yield from columnar.read_events(*_select_source(root_file, options))


def find_split_points(file: InputFile, options: ReadOptions) -> list[SplitPoint]:
    with _open_file(file) as root_file:
        source, _, options = _select_source(root_file, options)
        return columnar.find_split_points(source, options)


def read_table(file: InputFile, list_column: str | None = None) -> Columns:
    with _open_file(file) as root_file:
        sources = list(_open_sources(root_file).values())
        if len(sources) != 1:
            raise SchemaError(f"expected exactly 1 TTree or RNTuple, found {len(sources)}")
        return read_scalar_columns(sources[0], list_column)


def read_metadata(file: InputFile) -> dict[str, Any]:
    with _open_file(file) as root_file:
        return _parse_metadata(root_file)


def write_events(file: BinaryIO, chunks: Iterator[ak.Array], metadata: dict[str, Any]) -> None:
    with uproot.recreate(file, compression=None) as root_file:
        root_file["jetanneal"] = json.dumps(metadata)
        tree = None
        for chunk in chunks:
            branches = {name: flatten_constituents(chunk[name]) for name in chunk.fields}
            if tree is None:
                types = {name: values.type.content for name, values in branches.items()}
                tree = root_file.mktree("Events", types)
            if len(chunk):
                tree.extend(branches)


@contextmanager
def _open_file(file: InputFile) -> Iterator[Any]:
    with file.open() as raw_file:
        with translate_library_errors("ROOT"):
            root_file = uproot.open(raw_file, array_cache=None, use_threads=False)
        with root_file:
            if file.size < root_file.file.fEND:
                raise FileFormatError(
                    f"truncated ROOT file: expected {root_file.file.fEND:,} bytes "
                    f"(header field fEND), found {file.size:,}"
                )
            yield root_file


def _parse_metadata(root_file: Any) -> dict[str, Any]:
    with translate_library_errors("ROOT"):
        has_metadata = root_file.classnames(cycle=False).get("jetanneal") == "TObjString"
        return dict(json.loads(root_file["jetanneal"])) if has_metadata else {}


def _open_sources(root_file: Any) -> dict[str, ColumnSource]:
    with translate_library_errors("ROOT"):
        class_names = root_file.classnames(cycle=False)
        trees = {
            name: root_file[name] for name in class_names if class_names[name] in _SOURCE_CLASSES
        }
    return {name: _SOURCE_CLASSES[class_names[name]](tree) for name, tree in trees.items()}


def _select_source(
    root_file: Any, options: ReadOptions
) -> tuple[ColumnSource, FileSchema, ReadOptions]:
    """The tree that has particles, and `options` without the tree in `collection="tree/name"`."""
    tree_name, _, collection = (options.collection or "").rpartition("/")
    sources = _open_sources(root_file)
    if not tree_name and len(sources) > 1:
        sources = {name: source for name, source in sources.items() if _list_collections(source)}
    if not sources:
        raise SchemaError("no TTree or RNTuple has momentum columns")
    if tree_name not in sources and (tree_name or len(sources) > 1):
        qualified_names = [
            f"{name}/{collection_name}"
            for name, source in sources.items()
            for collection_name in _list_collections(source)
        ]
        raise build_unknown_collection_error(options.collection, qualified_names)
    source = sources[tree_name or next(iter(sources))]
    schema = find_convention("ROOT", source.column_names, options)
    schema = apply_output_metadata(schema, _parse_metadata(root_file))
    source, schema = interpret_generator_record(source, schema)
    return source, schema, replace(options, collection=collection or None)


def _list_collections(source: ColumnSource) -> list[str]:
    if find_hepmc_prefix(source) is not None:
        return ["particles"]
    return list(find_collections([*source.column_names, *find_wide_columns(source.column_names)]))
