"""Conversion of `RawEvents` to event records: final-state selection, units, weights and cuts."""

from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import BoolArray, Int64Array
from jetanneal.errors import EventError, SchemaError
from jetanneal.events.batch import MAX_PARTICLES
from jetanneal.events.coordinates import convert_to_cartesian
from jetanneal.events.momenta import RECORD_NAME, Momenta
from jetanneal.events.nesting import ListLayer, build_records, compute_offsets, mask_values
from jetanneal.io.event_records import CROSS_SECTION_COLUMNS, build_event_records
from jetanneal.io.file_schema import CollectionSchema, FileSchema, Units
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns, RawEvents, RawParticles, require_numeric_column

# Neutrinos; gravitons; dark matter; sneutrinos; neutralino; gravitino; right-handed neutrinos.
INVISIBLE_PDG_IDS = (
    *(12, 14, 16, 18),
    *(39, 5000039),
    *(51, 52, 53),
    *(1000012, 1000014, 1000016, 2000012, 2000014, 2000016),
    1000022,
    1000039,
    *(9900012, 9900014, 9900016),
)
_LOOKUP_TABLE_SIZE = 1 << 16
# True for the low 16 bits of an invisible particle's ID, which is much faster than `np.isin`.
_INVISIBLE_CANDIDATES = np.zeros(_LOOKUP_TABLE_SIZE, bool)
_INVISIBLE_CANDIDATES[np.outer([1, -1], INVISIBLE_PDG_IDS) % _LOOKUP_TABLE_SIZE] = True
# In GeV: the collision energies of the LHC, and of the largest proposed collider.
_MAX_PLAUSIBLE_PT, _MAX_PLAUSIBLE_ENERGY = 14_000, 100_000
_MEV_PER_GEV = 1000


def build_selected_events(
    raw_events: RawEvents, schema: FileSchema, options: ReadOptions, first_event_index: int
) -> ak.Array:
    """The event records of `raw_events`, with the particles that `schema` and `options` select."""
    lists = [
        _select_particles(particles, collection, schema.units, options, first_event_index)
        for particles, collection in zip(raw_events.collections, schema.collections, strict=True)
    ]
    particles = lists[0] if len(lists) == 1 else ak.to_packed(ak.concatenate(lists, axis=1))
    particle_counts = np.diff(particles.layout.offsets)
    if len(particle_counts):
        index = int(np.argmax(particle_counts > MAX_PARTICLES))
        require_particle_count(first_event_index + index, particle_counts[index])
    if raw_events.null_mask is not None:
        particles = ak.Array(mask_values(particles.layout, ~raw_events.null_mask))
    event_columns = {
        name: _extract_event_column(name, raw_events, schema) for name in options.event_columns
    }
    return build_event_records(
        raw_events.headers, first_event_index, **event_columns, particles=particles
    )


def require_particle_count(event_index: int, particle_count: int) -> None:
    """Raise `EventError` if `particle_count` exceeds `MAX_PARTICLES`."""
    if particle_count > MAX_PARTICLES:
        raise EventError((event_index,), f"particle count exceeds the limit of {MAX_PARTICLES:,}")


def _extract_event_column(name: str, raw_events: RawEvents, schema: FileSchema) -> Any:
    if name in raw_events.headers:
        return _widen_column(name, np.asarray(raw_events.headers[name]))
    if name not in CROSS_SECTION_COLUMNS:
        raise SchemaError(f"event_columns= has {name!r}, but the file has no such column")
    value = (schema.cross_section or (np.nan, np.nan))[CROSS_SECTION_COLUMNS.index(name)]
    return np.full(len(raw_events.collections[0].counts), value)


def _widen_column(name: str, values: Any) -> Any:
    """`values` as bool, int64 or float64, so that files of different precision have one type."""
    require_numeric_column(name, values)
    dtype = {"b": bool, "f": np.float64}.get(values.dtype.kind, np.int64)
    return np.ascontiguousarray(values, dtype)


def _select_particles(
    particles: RawParticles,
    collection: CollectionSchema,
    units: Units | None,
    options: ReadOptions,
    first_event_index: int,
) -> ak.Array:
    columns = {name: particles.columns[name] for name in collection.required_columns}
    for name, values in columns.items():
        require_numeric_column(name, values)
    offsets = compute_offsets(particles.counts)
    # Filter before converting: beam particles have infinite eta, and the conversion is costly.
    selection_mask = _compute_selection_mask(columns, collection, options)
    if selection_mask is not None:
        offsets, columns = _filter_particles(selection_mask, offsets, columns)
    momenta = _compute_momenta(columns, collection)
    if units is None:
        _require_plausible_energies(momenta, offsets, first_event_index)
    elif units == "MeV":
        momenta = Momenta.from_columns(*(column / _MEV_PER_GEV for column in momenta))
    if collection.particle_weight is not None:
        weights = columns[collection.particle_weight]
        momenta = Momenta.from_columns(*(column * weights for column in momenta))
    fields = momenta._asdict()
    fields["pdg_id"] = (
        _convert_pdg_ids(columns[collection.pdg_id])
        if collection.pdg_id
        else np.zeros(offsets[-1], np.int32)
    )
    for name, column_name in collection.extra_columns.items():
        fields[name] = _widen_column(column_name, columns[column_name])
    if options.min_pt is not None or options.max_eta is not None:
        offsets, fields = _filter_particles(_compute_cut_mask(momenta, options), offsets, fields)
    return ak.Array(ListLayer(offsets).wrap_content(build_records(fields, RECORD_NAME)))


def _convert_pdg_ids(pdg_ids: Any) -> Any:
    return np.ascontiguousarray(
        np.nan_to_num(pdg_ids) if pdg_ids.dtype.kind == "f" else pdg_ids, np.int32
    )


def _compute_selection_mask(
    columns: Columns, collection: CollectionSchema, options: ReadOptions
) -> BoolArray | None:
    """True for the particles that pass the status rule and are visible. None if all pass."""
    selection_mask = None
    if collection.status is not None:
        status = columns[collection.status]
        selection_mask = status == 1 if collection.status_rule == "final" else status > 0
    if collection.pdg_id is not None and not options.neutrinos:
        pdg_ids = _convert_pdg_ids(columns[collection.pdg_id])
        candidates = np.flatnonzero(_INVISIBLE_CANDIDATES.take(pdg_ids.astype(np.uint16)))
        if len(candidates):
            if selection_mask is None:
                selection_mask = np.ones(len(pdg_ids), bool)
            invisible_mask = np.isin(np.abs(pdg_ids[candidates]), INVISIBLE_PDG_IDS)
            selection_mask[candidates[invisible_mask]] = False
    return selection_mask


def _compute_momenta(columns: Columns, collection: CollectionSchema) -> Momenta:
    values = {coordinate: columns[name] for coordinate, name in collection.coordinates.items()}
    momenta = convert_to_cartesian(values, values.__getitem__)
    if collection.fallback_mass is None or momenta.E.all():
        return momenta
    del values["E"]
    values["mass"] = columns[collection.fallback_mass]
    on_shell = convert_to_cartesian(values, values.__getitem__)
    # All-zero momentum marks padding or a removed particle, whatever its mass.
    unfilled_mask = (momenta.E == 0) & np.any(on_shell[:3], axis=0)
    return Momenta.from_columns(*np.where(unfilled_mask, on_shell, momenta))


@np.errstate(all="ignore")
def _require_plausible_energies(
    momenta: Momenta, offsets: Int64Array, first_event_index: int
) -> None:
    """Raise `SchemaError` if a finite momentum in GeV exceeds the energy of any collider."""
    if momenta.E.max(initial=0) <= _MAX_PLAUSIBLE_PT:
        return
    pt = np.hypot(momenta.px, momenta.py)
    excess_mask = (pt > _MAX_PLAUSIBLE_PT) | (momenta.E > _MAX_PLAUSIBLE_ENERGY)
    for index in np.flatnonzero(excess_mask & np.isfinite(pt + momenta.E))[:1]:
        event_index = first_event_index + np.searchsorted(offsets, index, "right") - 1
        raise SchemaError(
            f"event {event_index}: a particle has pT = {pt[index]:g} and E = {momenta.E[index]:g}, "
            "too large for GeV, and the file states no unit: specify units='MeV' or units='GeV'"
        )


@np.errstate(all="ignore")
def _compute_cut_mask(momenta: Momenta, options: ReadOptions) -> BoolArray:
    """True where `min_pt` and `max_eta` pass. Invalid momenta pass, to be reported later."""
    pt = np.sqrt(momenta.px**2 + momenta.py**2)
    rejection_mask = pt < (options.min_pt or 0)
    if options.max_eta is not None:
        rejection_mask |= np.abs(momenta.pz) > pt * np.sinh(options.max_eta)
    return ~(rejection_mask & np.isfinite(pt + momenta.pz + momenta.E) & (momenta.E >= 0))


def _filter_particles(
    selection_mask: BoolArray, offsets: Int64Array, columns: Columns
) -> tuple[Int64Array, Columns]:
    if selection_mask.all():
        return offsets, columns
    indices = np.flatnonzero(selection_mask)
    selected_columns = {name: values.take(indices) for name, values in columns.items()}
    return np.searchsorted(indices, offsets), selected_columns
