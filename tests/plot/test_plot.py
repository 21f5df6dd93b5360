import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet

import jetanneal as ja
from jetanneal import plot
from jetanneal.datasets import SAMPLE_FILE
from jetanneal.plot.style import JET_COLOURS, LIGHT_GREY
from tests.support.events import build_synthetic_events

FIRST_COLOUR, SECOND_COLOUR = (np.array(to_rgb(colour)) for colour in JET_COLOURS[:2])


@pytest.fixture(autouse=True)
def headless_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def build_massless_particles(*particles):
    pt, eta, phi = np.array(particles, float).T
    return pt[:, None] * np.column_stack([np.cos(phi), np.sin(phi), np.sinh(eta), np.cosh(eta)])


def find_particle_markers(ax):
    return next(artist for artist in ax.collections if isinstance(artist, PathCollection))


def test_markers_have_expected_coordinates_areas_and_colours():
    ax = plot.event(
        build_massless_particles((1, 0, 0), (50, 1, 2), (100, -1, -1)), ja.AntiKt(0.4, min_pt=5)
    )
    np.testing.assert_allclose(
        find_particle_markers(ax).get_offsets(), [(-1, -1), (1, 2), (0, 0)], atol=1e-12
    )
    np.testing.assert_allclose(
        find_particle_markers(ax).get_sizes() / find_particle_markers(ax).get_sizes()[0],
        [1, 0.5, 0.01],
    )
    colours = find_particle_markers(ax).get_facecolors()[:, :3]
    np.testing.assert_allclose(colours, [FIRST_COLOUR, SECOND_COLOUR, to_rgb(LIGHT_GREY)])
    assert [text.get_text() for text in ax.texts] == ["100 GeV", "50 GeV"]


@pytest.mark.parametrize(("assignment", "membership"), [("soft", 0.6), ("hard", 1)])
def test_marker_colour_is_weighted_by_membership(assignment, membership):
    event = build_massless_particles((60, -1.3, 0), (40, 1.3, 0), (1e-4, 0, 0))
    ax = plot.event(event, ja.Annealing(1.4, threshold=0, assignment=assignment))
    expected = membership * FIRST_COLOUR + (1 - membership) * SECOND_COLOUR
    np.testing.assert_allclose(
        find_particle_markers(ax).get_facecolors()[2, :3], expected, atol=0.01
    )


def test_jet_colour_is_preserved_when_pt_order_changes():
    event = build_massless_particles((40, -2.6, 0), (35, -1.6, 0), (60, 2, 0))
    low_beta_colours, high_beta_colours = (
        find_particle_markers(ax).get_facecolors()[:, :3]
        for ax in plot.temperatures(event, [1, 20])
    )
    np.testing.assert_allclose(
        low_beta_colours, [SECOND_COLOUR, FIRST_COLOUR, FIRST_COLOUR], atol=0.01
    )
    np.testing.assert_allclose(high_beta_colours[:2], [SECOND_COLOUR, FIRST_COLOUR], atol=0.01)
    assert len(np.unique(high_beta_colours.round(2), axis=0)) == 3


@pytest.mark.parametrize(
    ("definition", "radius"),
    [(ja.AntiKt(0.6), 0.6), (ja.Annealing(3, threshold=10), np.sqrt(np.log(90 / 10) / 3))],
    ids=repr,
)
def test_outline_is_the_boundary_of_the_active_area(definition, radius):
    ax = plot.event(build_massless_particles((100, 1, 0.5)), definition)
    (outline,) = (artist for artist in ax.collections if isinstance(artist, ContourSet))
    distances = np.linalg.norm(outline.get_paths()[0].vertices - (1, 0.5), axis=1)
    np.testing.assert_allclose(distances, radius, atol=0.025)


def test_particles_removed_as_pileup_are_drawn_separately():
    event, method = build_synthetic_events(1, 4000)[0], ja.SoftKiller(max_rapidity=4)
    kept_count = ak.sum(ja.compute_pileup_weights(event, method))
    ax = plot.event(event, ja.Annealing(assignment="soft"), pileup=method)
    counts = [len(one.get_offsets()) for one in ax.collections if isinstance(one, PathCollection)]
    assert [count for count in counts if count] == [kept_count, len(event) - kept_count]


def test_sphere_projection_is_equal_area():
    directions = np.random.default_rng(0).normal(size=(4000, 3))
    event = np.column_stack([directions, np.linalg.norm(directions, axis=1)])
    x, y = find_particle_markers(plot.event(event, ja.Durham(n_jets=2))).get_offsets().T
    assert np.max((x / 2) ** 2 + y**2) <= 1
    assert np.mean((x / 2) ** 2 + y**2 < 0.5) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    "definition",
    [
        ja.Annealing(1000),
        ja.Annealing(n_jets=2),
        ja.EEAnnealing(50),
        ja.Cone(),
        ja.Kt(0.4),
        ja.Jade(y_cut=0.1),
    ],
    ids=repr,
)
def test_event_accepts_degenerate_input(definition):
    along_beams = np.array([[0, 0, 5, 5], [0, 0, -5, 5], [0, 0, 0, 1], [3, 0, 0, 3.0]])
    for event in (
        np.empty((0, 4)),
        build_massless_particles((5, 0, 0)),
        along_beams,
        ja.sample_events()[:1],
    ):
        ax = plot.event(event, definition)
        ax.figure.canvas.draw()
        assert len(find_particle_markers(ax).get_offsets()) == len(
            ak.ravel(ja.cluster(event, definition).labels)
        )
        mesh_colours = [
            artist.get_array() for artist in ax.collections if isinstance(artist, QuadMesh)
        ]
        assert np.isfinite(mesh_colours).all()


def test_phase_diagram_marks_critical_beta():
    path = ja.anneal(build_massless_particles((1, -1, 0), (1, 1, 0)), np.geomspace(0.1, 4, 30))
    ax = plot.phase_diagram(path)
    curve, transition = ax.lines
    np.testing.assert_array_equal(curve.get_ydata(), path.free_energy)
    assert transition.get_xdata()[0] == pytest.approx(0.5, rel=1e-3)
    assert [text.get_text() for text in ax.texts] == ["1", "2"]
    final_weights = [
        line.get_ydata()[-1] for line in plot.family_tree(path).lines if line.get_ls() == "-"
    ]
    assert sorted(final_weights) == pytest.approx([0.5, 0.5, 1], abs=1e-3)


def test_distribution_broadcasts_weights_and_omits_missing_values():
    values = ak.Array([[0.5, 1.5, None], None, [], [1.5, np.nan]])
    ax = plot.distribution(values, [0, 1, 2], weights=np.array([3.0, 9, 9, 4]))
    assert ax.patches[0].get_data().values.tolist() == [3, 7]
    assert [np.ptp(bar[:, 1]) / 2 for bar in ax.collections[0].get_segments()] == [3, 5]


def test_multiple_events_raise_value_error():
    events = ja.sample_events()[:2]
    with pytest.raises(ValueError, match="one event"):
        plot.event(events, ja.Annealing())
    with pytest.raises(ValueError, match="one event"):
        plot.phase_diagram(ja.anneal(events, [1]))


@pytest.mark.parametrize(
    ("options", "name", "signature"),
    [
        ("--event 3", "a.png", b"\x89PNG"),
        ("-a durham --n-jets 3", "a.PDF", b"%PDF"),
        ("--betas 0.5,2", "a.svg", b"<?xml"),
        ("--cooling -a ee-annealing", "a.png", b"\x89PNG"),
    ],
)
def test_show_writes_image_and_does_not_overwrite(run_command, tmp_path, options, name, signature):
    arguments = ["show", SAMPLE_FILE, "-o", tmp_path / name, *options.split()]
    assert run_command(*arguments).code == 0
    assert (tmp_path / name).read_bytes().startswith(signature)
    assert "--overwrite" in run_command(*arguments).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.png --event 100", "ends before event 100"),
        ("-o a.gif", "must end in .png"),
        ("-o a.png --betas 1,x", "--betas must be numbers"),
        ("-o a.png --betas 1,-1", "beta must be above 0"),
        ("-o a.png --cooling -a cone", "need annealing"),
    ],
)
def test_show_reports_invalid_options_and_writes_no_file(
    run_command, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    assert message in run_command("show", SAMPLE_FILE, *options.split()).err
    assert not list(tmp_path.iterdir())
