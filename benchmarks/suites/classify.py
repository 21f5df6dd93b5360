"""The classifiers on one core, compared with scikit-learn's nearest equivalents."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import awkward as ak
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.samples import load_cached
from benchmarks.timing import BenchmarkRow, compare_timings
from jetanneal.classify import (
    DivisiveClassifier,
    KMeansClassifier,
    LinearCutClassifier,
    PeanoClassifier,
)
from jetanneal.io.writing import write_table
from jetanneal.studies.higgs.samples import build_samples

TRAINING_EVENT_COUNT = 12_000
HIGGS_SAMPLE_NAME = "12,000 events, 17 variables"
MILLION_SAMPLE_NAME = "1,000,000 synthetic events, 17 variables"
CLUSTERING_CLASSIFIERS = [
    classifier_class(threads=1)
    for classifier_class in (DivisiveClassifier, KMeansClassifier, PeanoClassifier)
]


def run_benchmarks():
    with threadpool_limits(1):
        yield from benchmark_higgs_events()
        yield from benchmark_command_line()
    for model in (*CLUSTERING_CLASSIFIERS, LinearCutClassifier()):
        yield from benchmark_million_events(model)


def load_higgs_events():
    def generate_events():
        parts = build_samples(TRAINING_EVENT_COUNT, seed=7)[:2]
        tables = [ak.Array({"X": p.build_matrix("Durham", False), "y": p.is_signal}) for p in parts]
        return ak.concatenate(tables)

    events = load_cached("higgs-variables", generate_events)
    return ak.to_numpy(events.X), ak.to_numpy(events.y)


def build_comparisons():
    """Yield (name, classifier, reference name, reference estimator)."""
    divisive, kmeans, peano = CLUSTERING_CLASSIFIERS
    build_scaled_pipeline = partial(make_pipeline, StandardScaler())
    boosting = HistGradientBoostingClassifier(random_state=0)
    yield "divisive", divisive, "gradient boosting", boosting
    yield "divisive", divisive, "32 extra trees", ExtraTreesClassifier(32, min_samples_leaf=5)
    yield "k-means", kmeans, "gradient boosting", boosting
    lloyd_parameters = KMeansClassifier.ORIGINAL | {
        "n_clusters": 128,
        "supervised": False,
        "max_iter": 20,
    }
    lloyd = build_scaled_pipeline(KMeans(128, init="random", n_init=1, max_iter=20, tol=0))
    yield (
        "k-means, one clustering of 128",
        KMeansClassifier(**lloyd_parameters, threads=1),
        "KMeans",
        lloyd,
    )
    yield "Peano", peano, "gradient boosting", boosting
    yield (
        "linear cut",
        LinearCutClassifier(),
        "logistic regression",
        build_scaled_pipeline(LogisticRegression()),
    )
    lda = LinearDiscriminantAnalysis(solver="lsqr")
    yield "linear cut, Fisher", LinearCutClassifier("fisher"), "discriminant analysis", lda


def benchmark_higgs_events():
    X, y = load_higgs_events()
    X, y, X_test = X[:TRAINING_EVENT_COUNT], y[:TRAINING_EVENT_COUNT], X[TRAINING_EVENT_COUNT:]
    for name, classifier, reference_name, reference in build_comparisons():
        fit_seconds = compare_timings(partial(classifier.fit, X, y), partial(reference.fit, X, y))
        yield BenchmarkRow(
            name, "fit", HIGGS_SAMPLE_NAME, fit_seconds[0], reference_name, fit_seconds[1]
        )
        for interface, events in (("predict, per event", X_test), ("one event", X_test[:1])):
            calls = (partial(model.predict, events) for model in (classifier, reference))
            predict_seconds = compare_timings(*calls, per=len(events))
            yield BenchmarkRow(
                name,
                interface,
                HIGGS_SAMPLE_NAME,
                predict_seconds[0],
                reference_name,
                predict_seconds[1],
            )
    max_fit_seconds = max(
        compare_timings(*(partial(model.fit, X, y) for model in CLUSTERING_CLASSIFIERS), rounds=1)
    )
    yield BenchmarkRow(
        "the slowest classifier", "fit", HIGGS_SAMPLE_NAME, max_fit_seconds, target=5
    )


def benchmark_command_line():
    X, y = load_higgs_events()
    with tempfile.TemporaryDirectory() as working_directory:
        columns = {f"x{i}": values.copy() for i, values in enumerate(X.T)}
        write_table(Path(working_directory, "table.parquet"), columns | {"label": y})
        for command in (
            "train table.parquet -o model",
            "classify model table.parquet -o out.parquet",
        ):
            arguments = [
                sys.executable,
                "-m",
                "jetanneal",
                *command.split(),
                "--overwrite",
                "--threads=1",
            ]
            run_command = partial(
                subprocess.run, arguments, cwd=working_directory, check=True, capture_output=True
            )
            seconds = compare_timings(run_command, rounds=1)[0]
            yield BenchmarkRow(
                "k-means", f"jetanneal {arguments[3]}", "36,000 events in Parquet", seconds
            )


def benchmark_million_events(model):
    """Run in a new process, so that the peak memory is that of this fit alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_million_events, model).result()


def _measure_million_events(model):
    event_count, name = 1_000_000, type(model).__name__
    X, y = make_classification(event_count + 4_000, 17, n_informative=10, random_state=11)
    X, y, X_test, y_test = X[:event_count], y[:event_count], X[event_count:], y[event_count:]
    with threadpool_limits(1):
        model.fit(X[:100], y[:100]).predict(X_test)
        seconds = _time_call(model.fit, X, y)[1]
        maxrss_per_gigabyte = 1e9 if sys.platform == "darwin" else 1e6
        peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / maxrss_per_gigabyte
        rows = [
            BenchmarkRow(name, "fit", MILLION_SAMPLE_NAME, seconds, target=120),
            BenchmarkRow(
                name,
                "fit, peak memory of the process",
                MILLION_SAMPLE_NAME,
                peak_gigabytes,
                target=2,
                unit="GB",
            ),
        ]
        if isinstance(model, PeanoClassifier):
            accuracy, predict_seconds = _time_call(model.score, X_test, y_test)
            reference_accuracy, reference_seconds = _time_call(
                KNeighborsClassifier().fit(X, y).score, X_test, y_test
            )
            predict_seconds, reference_seconds, reference_name = (
                predict_seconds / len(y_test),
                reference_seconds / len(y_test),
                "nearest neighbours",
            )
            rows.append(
                BenchmarkRow(
                    name,
                    "predict, per event",
                    MILLION_SAMPLE_NAME,
                    predict_seconds,
                    reference_name,
                    reference_seconds,
                    target=5,
                )
            )
            accuracy_loss, description = (
                100 * (reference_accuracy - accuracy),
                f"accuracy below the {reference_name}' {reference_accuracy:.1%}",
            )
            rows.append(
                BenchmarkRow(
                    name, description, MILLION_SAMPLE_NAME, accuracy_loss, target=0.5, unit="points"
                )
            )
    return rows


def _time_call(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start
