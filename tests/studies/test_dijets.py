import json

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.datasets import SAMPLE_FILE
from jetanneal.studies.bootstrap import (
    compute_half_width,
    compute_mean,
    compute_median,
    estimate_statistic,
)
from jetanneal.studies.dijets.observables import compute_observables, compute_w_masses
from jetanneal.studies.dijets.samples import Sample


def run_dijet_study(run_command, output_directory, *arguments):
    outcome = run_command("study", "dijets", "-o", output_directory, *arguments)
    assert outcome.code == 0, outcome.err
    return json.loads((output_directory / "results.json").read_text())


def test_figures_show_results_of_generated_samples(run_command, tmp_path, saved_figures):
    pytest.importorskip("pythia8mc")
    results = run_dijet_study(run_command, tmp_path, "--events", 30)
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == len(saved_figures) == 8
    distance_ax, count_ax = saved_figures["fig2-distance-and-count"].axes
    (heavy_ax,) = saved_figures["fig4-heavy-count"].axes
    axes = {"mean_distance": distance_ax, "clusters": count_ax, "heavy_clusters": heavy_ax}
    for quantity, ax in axes.items():
        curves = {line.get_label(): line.get_data() for line in ax.lines}
        for name, sample in results["samples"].items():
            expected = results["betas"], sample["along_path"][quantity][0]
            np.testing.assert_allclose(curves[name], expected)
    count_axes = saved_figures["fig5-counts-and-energies"].axes[::2]
    for ax, sample in zip(count_axes, results["samples"].values(), strict=True):
        assert [patch.get_label() for patch in ax.patches] == list(sample["jets"])
        fractions, bin_edges, _ = ax.patches[0].get_data()
        assert fractions.sum() == pytest.approx(1)
        mean_count = fractions @ (bin_edges[:-1] + 0.5)
        assert mean_count == pytest.approx(sample["jets"]["annealing"]["count"][0])
    assert saved_figures["w-mass"].axes[0].get_legend_handles_labels()[1] == [
        f"{name}: {results['w_mass'][name]['half_width'][0]:.2f} GeV"
        for name in ("annealing", "Durham")
    ]
    with_mpi, without_mpi = (results["samples"][name] for name in ("A", "A without MPI"))
    assert with_mpi["particles"] > 1.5 * without_mpi["particles"]
    assert without_mpi["heavy_clusters"][0] == pytest.approx(2.2, abs=0.35)
    assert results["w_mass"]["annealing"]["median"][0] == pytest.approx(80.4, abs=1)


def test_each_file_is_a_sample_with_its_partons(run_command, tmp_path):
    pytest.importorskip("pythia8mc")
    files = [tmp_path / "_$a^$<b>.parquet", tmp_path / "same.hepmc3"]
    for file in files:
        assert run_command("generate", "dijets-a", "-n", 12, "-o", file).code == 0
    results = run_dijet_study(run_command, tmp_path / "out", *files, SAMPLE_FILE, "--events", 12)
    parquet, hepmc, without_partons = (
        sample["jets"]["cone"] for sample in results["samples"].values()
    )
    assert parquet["median_Delta"] == pytest.approx(hepmc["median_Delta"])
    assert abs(parquet["median_Delta"][0]) < 0.2
    assert without_partons["median_Delta"][0] is None
    assert without_partons["count"][0] == ak.mean(
        ak.num(ja.cluster(ja.sample_events()[:12], ja.Cone()).jets)
    )
    assert "w_mass" not in results
    assert "<b>" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_narrow_jets_have_exact_parton_residuals():
    def build_vectors(pt, phi):
        return ak.zip({"pt": pt, "eta": 0.5, "phi": phi, "mass": 0.0}, with_name="Momentum4D")

    particles = build_vectors([[45, 45, 100.0]], [[3.1, -3.1, 0]])
    observables = compute_observables(
        Sample(particles, np.ones(1), build_vectors([[100.0, 80]], [[np.pi, 0]]))
    )
    for jets in observables.jets.values():
        np.testing.assert_allclose(jets.Delta, [[0.1, -0.25]], atol=1e-3)
        np.testing.assert_allclose(jets.delta, 0, atol=1e-6)


def test_annealing_gives_a_narrower_w_peak_than_durham():
    pytest.importorskip("pythia8mc")
    masses = compute_w_masses(ja.generate("ee-ww", 3000).particles)
    annealing, durham = (compute_half_width(values, np.ones(3000)) for values in masses.values())
    assert annealing < durham < 7


def test_bootstrap_resamples_events_and_weights_equal_repetition():
    values = np.random.default_rng(1).normal(size=2000)
    ones = np.ones(2000)
    assert estimate_statistic(compute_mean, values, ones).error == pytest.approx(
        2000**-0.5, rel=0.15
    )
    single, duplicated = (
        estimate_statistic(compute_median, sample, ones)
        for sample in (values, np.stack([values] * 2, 1))
    )
    assert duplicated.error == pytest.approx(single.error, rel=0.05)
    counts = 1 + 3 * (values > 0)
    lower, upper = np.quantile(np.repeat(values, counts), [0.16, 0.84])
    assert compute_half_width(values, counts) == pytest.approx((upper - lower) / 2, abs=0.005)
