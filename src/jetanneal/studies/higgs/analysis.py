"""Separate four-jet e+e- -> HZ events from WW, ZZ and QCD, following M. Mjahed (ACAT 2005)."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jetanneal.classify import rank_variables, scan_cut
from jetanneal.studies.higgs import figures
from jetanneal.studies.higgs.claims import evaluate_claims
from jetanneal.studies.higgs.methods import (
    FeatureSet,
    PredictionTable,
    compute_accuracy_difference,
    compute_metrics,
    compute_predictions,
)
from jetanneal.studies.higgs.samples import LabelledEvents, build_samples
from jetanneal.studies.higgs.sections import (
    build_classifiers_section,
    build_cuts_section,
    build_jets_section,
    build_samples_section,
    build_summary_section,
    build_variables_section,
)
from jetanneal.studies.report import (
    Results,
    prepare_output_directory,
    write_report,
)
from jetanneal.validation import require_count, require_number

# The minimum leaves enough background events for the cut scans. The maximum bounds memory.
MIN_TRAINING_COUNT, MAX_TRAINING_COUNT = 300, 100_000
_TITLE = "Finding e⁺e⁻ → HZ in four jets by clustering"


def run_study(
    output_directory: str | Path,
    *,
    n_training: int = 12_000,
    seed: int = 1,
    log_message: Callable[[str], object] = lambda message: None,
) -> Path:
    """Run the Higgs study, and write its report, figures and results.

    Args:
        output_directory: The directory to write to. It is created if necessary.
        n_training: The number of training events. The test set has twice as many.
        seed: The random seed of the generated samples.
        log_message: Called with a description of each step.

    Returns:
        The path of `report.html`.

    Raises:
        FileExistsError: `output_directory` contains the output of another study.
        ValueError: `n_training` or `seed` is out of range.
    """
    require_count("n_training", n_training, at_least=MIN_TRAINING_COUNT)
    require_number("n_training", n_training, at_most=MAX_TRAINING_COUNT)
    require_count("seed", seed, at_least=0)
    prepare_output_directory(output_directory, _TITLE)
    log_message("Generating and preselecting events")
    training_events, test_events, statistics_by_process = build_samples(n_training, seed)
    log_message("Training the classifiers")
    predictions = compute_predictions(training_events, test_events)
    log_message("Writing the report")
    f_values = rank_variables(training_events.variables["Durham"], training_events.is_signal)
    results = {
        "seed": seed,
        "samples": statistics_by_process,
        "real_signal_share": test_events.femtobarn[test_events.is_signal].sum()
        / test_events.femtobarn.sum(),
        "f_values": f_values,
        "methods": {
            feature_set: {
                method: compute_metrics(prediction, test_events)
                for method, prediction in predictions_by_method.items()
            }
            for feature_set, predictions_by_method in predictions.items()
        },
        "cut_scans": _compute_cut_scans(predictions, test_events),
        "annealing_minus_durham": _compute_annealing_gains(predictions, test_events),
        "claims": [
            claim._asdict() for claim in evaluate_claims(predictions, test_events, f_values)
        ],
    }
    sections = [
        build_summary_section(results, predictions, test_events),
        build_samples_section(results),
        build_variables_section(training_events, f_values),
        build_classifiers_section(results, predictions, test_events),
        build_cuts_section(predictions, test_events),
        build_jets_section(results, test_events),
    ]
    return write_report(output_directory, _TITLE, sections, results)


def _compute_cut_scans(predictions: PredictionTable, test_events: LabelledEvents) -> Results:
    scans = {}
    for feature_set, method in figures.CUT_SCAN_LABELS:
        scores = predictions[feature_set][method].scores
        cuts = figures.compute_scan_cuts(scores, test_events)
        scans[f"{method}; {feature_set}"] = {
            "equal_classes": asdict(scan_cut(test_events.is_signal, scores, cuts=cuts)),
            "real_cross_sections": asdict(
                scan_cut(test_events.is_signal, scores, test_events.femtobarn, cuts)
            ),
        }
    return scans


def _compute_annealing_gains(
    predictions: PredictionTable, test_events: LabelledEvents
) -> dict[FeatureSet, Any]:
    return {
        feature_set: {
            method: compute_accuracy_difference(
                prediction, predictions[feature_set._replace(jets="Durham")][method], test_events
            )
            for method, prediction in predictions_by_method.items()
        }
        for feature_set, predictions_by_method in predictions.items()
        if feature_set.jets == "annealing"
    }
