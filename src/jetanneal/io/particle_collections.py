"""Discovery and selection of the particle collections in a ROOT or Parquet file."""

import re
from collections.abc import Callable, Iterable

from jetanneal.errors import AmbiguousCollectionError, SchemaError
from jetanneal.io.column_names import find_momentum_columns, has_momentum_columns

type ParticleCollection = dict[str, str]
"""The column name for each field of a collection."""

# The collection of all particles in jetanneal, PFNano and EDM4hep files, in order of precedence.
_DEFAULT_COLLECTION_NAMES = ("particles", "pfcands", "reconstructedparticles", "pandorapfos")
_TRANSVERSE_COLUMN = re.compile(r"(.*?)(px|pt)|(|.*[._])(et|x|rho)", re.IGNORECASE)
_NESTED_VECTOR = re.compile(r"(\.|^)(?:(?:momentum|vector|p4)\.|fCoordinates\.f|fP\.f)(\w+)$")
MOMENTUM_NAMES = {"x": "px", "y": "py", "z": "pz", "rho": "pt", "t": "E", "tau": "mass"}
"""The meaning of each generic coordinate name in a record that is known to be a momentum."""
# With any other name, the columns x, y, z and t are a position.
_PARTICLE_NAME = re.compile(r"particles?|cands?|jets?|constituents?|partons?", re.IGNORECASE)
_POSITION_NAME = re.compile(r"vert(ex|ices)|vtx|position|hits?$", re.IGNORECASE)


def find_collections(column_names: Iterable[str]) -> dict[str, ParticleCollection]:
    """The groups of columns that define a momentum and have one prefix, such as `PFCands_`."""
    columns = {_flatten_vector_name(name): name for name in column_names}
    matches = filter(None, map(_TRANSVERSE_COLUMN.fullmatch, columns))
    collections = {}
    for prefix in dict.fromkeys(match[1] or match[3] or "" for match in matches):
        stem = prefix.rstrip("._")
        fields = {name[len(prefix) :]: columns[name] for name in columns if name.startswith(prefix)}
        if has_momentum_columns(fields) and not _is_position(stem, fields):
            if prefix.endswith("."):  # TreeMaker has `GenParticles_Status` beside the vectors.
                siblings = (name for name in columns if name.startswith(f"{stem}_"))
                fields = {name[len(prefix) :]: columns[name] for name in siblings} | fields
            collections[stem or "particles"] = fields
    return collections


def _flatten_vector_name(column_name: str) -> str:
    """Rewrite `.momentum.x` as `.px`, and `.p4.pt` as `.pt`."""
    match = _NESTED_VECTOR.search(column_name)
    if match is None:
        return (
            column_name.removesuffix(".fE") + ".E" if column_name.endswith(".fE") else column_name
        )
    stem = column_name[: match.start()]
    is_position = "fCoordinates" in match[0] and _POSITION_NAME.search(stem)
    return (
        stem
        + match[1]
        + (match[2] if is_position else MOMENTUM_NAMES.get(match[2].lower(), match[2]))
    )


def _is_position(collection_name: str, fields: ParticleCollection) -> bool:
    if find_momentum_columns(fields).get("px", "").lower() != "x" or not collection_name:
        return False
    name = collection_name.rpartition(".")[2]
    return bool(_POSITION_NAME.search(name)) or not _PARTICLE_NAME.search(name)


def select_collections(
    collections: dict[str, ParticleCollection],
    requested_names: str | None,
    is_list: Callable[[ParticleCollection], bool],
) -> dict[str, ParticleCollection]:
    """The collections in the comma-separated `requested_names`, or the default collection.

    Raises:
        SchemaError: No collection has a requested name.
        AmbiguousCollectionError: `requested_names` is None and there are several candidates.
    """
    by_lower_case = {name.lower(): name for name in collections}
    if requested_names is not None:
        keys = [name.strip().lower() for name in requested_names.split(",")]
        if not set(keys) <= by_lower_case.keys():
            raise build_unknown_collection_error(requested_names, collections)
        return {by_lower_case[key]: collections[by_lower_case[key]] for key in keys}
    defaults = [by_lower_case[key] for key in _DEFAULT_COLLECTION_NAMES if key in by_lower_case]
    candidates = (
        [name for name in defaults if is_list(collections[name])][:1]
        or [name for name, fields in collections.items() if is_list(fields)]
        or defaults[:1]
        or list(collections)
    )
    if len(candidates) > 1:
        raise AmbiguousCollectionError(
            f"collection= is required (one name, or several separated by commas): "
            f"{', '.join(candidates)}"
        )
    return {candidates[0]: collections[candidates[0]]}


def find_first_momentum_column(collection: ParticleCollection) -> str:
    """The name of the px or pt column of `collection`."""
    return collection[next(iter(find_momentum_columns(collection).values()))]


def build_unknown_collection_error(requested_name: str | None, names: Iterable[str]) -> SchemaError:
    """The error for a `collection` option that is not among `names`, or is missing."""
    if requested_name is None:
        return AmbiguousCollectionError(f"collection= is required: {', '.join(names)}")
    return SchemaError(f"collection= must be one of {', '.join(names)}, not {requested_name!r}")
