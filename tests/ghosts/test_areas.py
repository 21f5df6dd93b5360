"""Active areas against geometry, FastJet and CMS."""

import awkward as ak
import numpy as np
import pytest
import uproot

import jetanneal as ja
from jetanneal.errors import EventError
from tests.support.events import build_massless_particles, convert_to_rows
from tests.support.fastjet_reference import run_reference
from tests.support.pileup_events import build_pileup_events

EVENTS = build_pileup_events(12, 400)
ROWS = [convert_to_rows(event) for event in EVENTS]


def compute_single_area(definition, eta=0.3, phi=3.1, max_rapidity=2.5, ghost_area=0.001):
    result = ja.cluster(build_massless_particles([100.0], eta, phi), definition)
    return ja.compute_areas(result, max_rapidity, ghost_area)[0]


@pytest.mark.parametrize(
    ("definition", "radius_squared"),
    [
        (ja.AntiKt(0.4), 0.16),
        (ja.AntiKt(1.0, recombination="WTA"), 1.0),
        (ja.GenKt(0.7, -2), 0.49),
        (ja.VariableR(60, 0.2, 1.0), 0.36),
        (ja.Cone(0.7), 0.49),
        (ja.Cone(0.7, overlap=0.75), 0.49),
        # A lone particle's cluster has q = E_T - threshold.
        (ja.Annealing(beta=3, threshold=10), np.log(9) / 3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("phi", [0.05, 3.1])
def test_isolated_particle_has_the_area_of_a_circle(definition, radius_squared, phi):
    expected = np.pi * radius_squared
    assert compute_single_area(definition, phi=phi) == pytest.approx(expected, rel=0.02)


def test_siscone_area_of_an_isolated_particle_is_a_quarter_of_the_circle():
    # Cones of ghosts alone take the rest in split-merge (arXiv:0802.1188).
    area = compute_single_area(ja.SISCone(0.5), max_rapidity=1.5, ghost_area=0.02)
    assert 0.2 < area / (np.pi * 0.5**2) < 0.5


def test_area_ends_at_max_rapidity():
    assert compute_single_area(ja.AntiKt(1.0), eta=2.5) == pytest.approx(np.pi / 2, rel=0.02)
    assert compute_single_area(ja.AntiKt(1.0), eta=3.6) == 0


@pytest.mark.parametrize(
    "definition",
    [
        ja.AntiKt(20.0),
        ja.Kt(20.0, n_jets=3),
        ja.Annealing(n_jets=3),
        ja.Annealing(threshold=0, assignment="soft"),
    ],
    ids=repr,
)
def test_jets_without_a_boundary_cover_the_acceptance(definition):
    areas = ja.compute_areas(ja.cluster(EVENTS[:3], definition), 2.5)
    np.testing.assert_allclose(ak.sum(areas, axis=1), 10 * np.pi)


@pytest.mark.parametrize(("algorithm", "p"), [(ja.AntiKt, -1), (ja.CambridgeAachen, 0), (ja.Kt, 1)])
def test_areas_agree_with_fastjet_within_its_ghost_noise(algorithm, p):
    # FastJet's generator advances, so the second copy of each event has other ghosts.
    parameters = {"p": p, "R": 0.6, "max_rapidity": 2.5, "ghost_area": 0.01, "min_pt": 5}
    reference = np.concatenate(run_reference("active_area", ROWS * 2, **parameters)[0])
    first, second = reference[:, 4].reshape(2, -1)
    areas = ja.compute_areas(ja.cluster(EVENTS, algorithm(0.6, min_pt=5)), 2.5)
    differences, noise = ak.flatten(areas).to_numpy() - first, np.std(second - first)
    assert np.std(differences) < 1.25 * noise
    assert abs(differences.mean()) < 4 * noise / np.sqrt(len(first))


def test_annealing_areas_equal_a_direct_evaluation_of_the_mixture():
    definition = ja.Annealing(min_pt=40)
    result = ja.cluster(EVENTS[:4], definition)
    eta, phi = np.mgrid[-2.49:2.5:0.02, 0 : 2 * np.pi : np.pi / 150].reshape(2, -1, 1)
    for clusters, areas in zip(result.clusters, ja.compute_areas(result, 2.5, 0.001), strict=True):
        d_phi = (phi - clusters.phi.to_numpy() + np.pi) % (2 * np.pi) - np.pi
        distortions = (eta - clusters.eta.to_numpy()) ** 2 + d_phi**2
        terms = clusters.et.to_numpy() * np.exp(-definition.beta * distortions)
        jets = clusters.jet.to_numpy()[terms.argmax(axis=1)]
        jets = jets[(terms.max(axis=1) > definition.threshold) & (jets >= 0)]
        np.testing.assert_allclose(areas, np.bincount(jets) * 10 * np.pi / len(eta), atol=0.03)


def test_area_does_not_depend_on_min_pt():
    result = ja.cluster(EVENTS, ja.AntiKt(0.4))
    expected = ja.compute_areas(result, 2.5)[result.jets.pt >= 10]
    assert ja.compute_areas(result.history.inclusive(10), 2.5).tolist() == expected.tolist()


def test_areas_match_cms_fat_jets(reference_data):
    with uproot.open(reference_data / "events/pfnano_skim.root") as file:
        events = file["Events"].arrays(filter_name=["PFCands_*", "FatJet_*"])
    names = ("pt", "eta", "phi", "mass", "puppiWeight")
    particles = ak.zip({name: events[f"PFCands_{name}"] for name in names})
    result = ja.cluster(particles, ja.AntiKt(0.8, min_pt=100), particle_weight="puppiWeight")
    differences = []
    for event, jets, areas in zip(events, result.jets, ja.compute_areas(result, 5), strict=True):
        for eta, phi, area in zip(
            event.FatJet_eta, event.FatJet_phi, event.FatJet_area, strict=True
        ):
            distances = np.hypot(jets.eta - eta, np.angle(np.exp(1j * (jets.phi - phi))))
            assert ak.min(distances) < 0.02
            differences.append(areas[ak.argmin(distances)] - area)
    # The standard deviation between two ghost patterns at R = 0.8 is 0.05.
    assert len(differences) > 5
    assert np.sqrt(np.mean(np.square(differences))) < 0.07


def test_invalid_arguments_raise():
    result = ja.cluster(EVENTS, ja.AntiKt(0.4))
    for arguments, message in (
        ((0,), "max_rapidity must be above 0"),
        ((1e6,), "max_rapidity must be at most 20"),
        ((4, 0), "ghost_area must be above 0"),
        ((4, 1e-300), "exceeds the limit of 750,000 ghosts"),
    ):
        with pytest.raises(ValueError, match=message):
            ja.compute_areas(result, *arguments)
    with pytest.raises(ValueError, match="areas require a pp algorithm"):
        ja.compute_areas(ja.cluster(EVENTS, ja.Durham(n_jets=2)), 4)
    with pytest.raises(EventError, match="particles and ghosts exceed the limit of 200,000"):
        ja.compute_areas(ja.cluster(EVENTS, ja.Cone()), 4, 1e-4)
