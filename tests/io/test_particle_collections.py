import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import jetanneal as ja
from jetanneal.errors import AmbiguousCollectionError, SchemaError
from tests.support.event_files import (
    EVENTS,
    NUMBERS,
    WEIGHTS,
    assert_same_particles,
    write_event_file,
)
from tests.support.events import convert_to_awkward

PARTICLES = ak.to_packed(convert_to_awkward(EVENTS))
CARTESIAN = {"px": PARTICLES.px, "py": PARTICLES.py, "pz": PARTICLES.pz, "E": PARTICLES.E}
POLAR = {"pt": PARTICLES.pt, "eta": PARTICLES.eta, "phi": PARTICLES.phi, "mass": PARTICLES.mass}


def add_prefix(prefix, columns, scale=1):
    return {prefix + name: values * scale for name, values in columns.items()}


@pytest.fixture(params=["parquet", "mktree"])
def save_columns(request, tmp_path):
    def save_columns(columns):
        path = tmp_path / "events"
        if request.param == "parquet":
            ak.to_parquet(ak.Array(columns), path)
        else:
            with uproot.recreate(path) as file:
                file.mktree("tree", columns)
        return path

    return save_columns


@pytest.mark.parametrize(
    "columns",
    [
        CARTESIAN,
        add_prefix("trk_", POLAR) | add_prefix("lepton_", {k: v[:, 0] for k, v in POLAR.items()}),
        add_prefix("PFCands_", POLAR) | add_prefix("Jet_", POLAR, 2),
        {
            "Tower.ET": PARTICLES.pt,
            "Tower.Eta": PARTICLES.eta,
            "Tower.Phi": PARTICLES.phi,
            "Tower.E": PARTICLES.E,
            "Tower.T": PARTICLES.E,
        },
        {f"MC.momentum.{x}": PARTICLES[f"p{x}"] for x in "xyz"}
        | {f"MC.vertex.{x}": PARTICLES.E for x in "xyz"}
        | {"MC.mass": PARTICLES.mass},
        {
            "particles": ak.zip(
                {"x": PARTICLES.px, "y": PARTICLES.py, "z": PARTICLES.pz, "t": PARTICLES.E}
            )
        },
        CARTESIAN | {"id": ak.local_index(PARTICLES), "weight": PARTICLES.E},
        CARTESIAN | {"status": ak.full_like(PARTICLES.E, 83, dtype=int)},
    ],
)
def test_default_collection_is_selected(save_columns, columns):
    assert_same_particles(ja.read(save_columns(columns)), rtol=1e-9)


def test_collections_are_listed_and_concatenated(save_columns):
    file = save_columns(add_prefix("Track_", CARTESIAN) | add_prefix("Tower_", CARTESIAN, 2))
    with pytest.raises(AmbiguousCollectionError, match=r"collection= is required.*: Track, Tower$"):
        ja.read(file)
    with pytest.raises(SchemaError, match="one of Track, Tower, not 'Jet'"):
        ja.read(file, "Jet")
    assert_same_particles(ja.read(file, "track"))
    assert_same_particles(
        ja.read(file, "Track, Tower"), [np.vstack([rows, 2 * rows]) for rows in EVENTS]
    )


def test_particle_weights_apply_before_cuts(save_columns):
    weights = ak.local_index(PARTICLES) % 3 / 2
    file = save_columns(add_prefix("PFCands_", CARTESIAN | {"puppiWeight": weights}))
    scaled = [rows * np.asarray(w)[:, None] for rows, w in zip(EVENTS, weights, strict=True)]
    assert_same_particles(ja.read(file, particle_weight="puppiweight"), scaled)
    selection_masks = (PARTICLES.pt * weights >= 0.5) & (abs(PARTICLES.eta) <= 2)
    assert_same_particles(
        ja.read(file, particle_weight="PFCands_puppiWeight", min_pt=0.5, max_eta=2),
        [rows[np.asarray(mask)] for rows, mask in zip(scaled, selection_masks, strict=True)],
    )
    with pytest.raises(SchemaError, match="one of px, py, pz, E, puppiWeight, not 'puppi'"):
        ja.read(file, particle_weight="puppi")


def test_cuts_keep_non_finite_particles(save_columns):
    file = save_columns({"px": [[np.nan, 0.1]], "py": [[0, 0]], "pz": [[0, np.inf]], "E": [[1, 1]]})
    assert ak.num(ja.read(file, min_pt=1, max_eta=1)).to_list() == [2]


def test_particle_rows_are_grouped_into_events(save_columns, tmp_path):
    table = pd.read_csv(write_event_file(tmp_path, "events.csv"), engine="pyarrow")
    events = ja.read_events(save_columns({name: table[name].to_numpy() for name in table}))
    assert_same_particles(events.particles)
    assert (events.event.to_list(), events.weight.to_list()) == (NUMBERS, WEIGHTS)
    with pytest.raises(SchemaError, match="a column named event"):
        ja.read(save_columns({name: table[name].to_numpy() for name in CARTESIAN}))


def test_unequal_list_lengths_raise_schema_error(save_columns):
    with pytest.raises(SchemaError, match="E must hold one number for each particle"):
        ja.read(save_columns(CARTESIAN | {"E": PARTICLES.E[:, 1:]}))


def test_parquet_of_a_bare_array_and_with_nulls(tmp_path):
    file = tmp_path / "events.parquet"
    ak.to_parquet(PARTICLES, file)
    assert_same_particles(ja.read(file))
    valid_particle = {"px": 3.0, "py": 0.0, "pz": 4.0, "E": 5.0}
    pq.write_table(
        pa.table({"particles": [[valid_particle, None, valid_particle | {"pz": None}], None, []]}),
        file,
    )
    assert ja.read(file).E.to_list() == [[5, 0, 0], None, []]


def test_nested_rntuple_and_several_trees(tmp_path):
    file = tmp_path / "events.root"
    with uproot.recreate(file) as root:
        root.mktree("Runs", {"run": np.arange(2)})
        root.mkrntuple("a/reco", {"tracks": ak.zip(CARTESIAN)})
        root.mktree("truth", CARTESIAN)
    with pytest.raises(AmbiguousCollectionError, match="a/reco/tracks, truth/particles"):
        ja.read(file)
    assert_same_particles(ja.read(file, "a/reco/tracks"))
    assert_same_particles(ja.read(file, "truth/particles"))


@pytest.mark.parametrize(
    "options", [{"min_pt": -1}, {"max_eta": 0}, {"start": 2, "stop": 1}, {"collection": "Jet"}]
)
def test_invalid_options_raise_value_error(tmp_path, options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        ja.read(write_event_file(tmp_path, "events.csv"), **options)
