"""The conclusions of M. Mjahed's slides (ACAT 2005), each evaluated on the test events."""

from typing import NamedTuple

from jetanneal.studies.higgs.methods import (
    BASIC,
    Method,
    PredictionTable,
    compute_accuracy_difference,
    compute_metrics,
)
from jetanneal.studies.higgs.samples import LabelledEvents
from jetanneal.studies.report import format_measurement

BEST_VARIABLES = ["Mincos", "MaxE", "Max3E", "Emin", "BAP", "Bed"]
# A difference is significant above this many standard errors.
_SIGNIFICANCE_THRESHOLD = 2
# The largest accuracy deficit at which a method is comparable to another.
_MAX_COMPARABLE_DEFICIT = 0.03


class Claim(NamedTuple):
    """A claim, the relevant measurement and the verdict. The fields are keys of results.json."""

    claim: str
    measured: str
    holds: bool


def evaluate_claims(
    predictions: PredictionTable, test_events: LabelledEvents, f_values: dict[str, float]
) -> list[Claim]:
    """Evaluate each claim with the slides' 17 variables and their forms of the methods."""
    basic_predictions = predictions[BASIC]
    clustering_methods = [Method("slides", name) for name in ("divisive", "k-means", "Peano")]
    divisive, kmeans, peano = clustering_methods
    best_method = max(
        clustering_methods,
        key=lambda method: compute_metrics(basic_predictions[method], test_events)["accuracy"][0],
    )

    def compare_accuracies(
        method: Method, *others: Method
    ) -> tuple[str, list[tuple[float, float]]]:
        differences = [
            compute_accuracy_difference(
                basic_predictions[method], basic_predictions[other], test_events
            )
            for other in others
        ]
        texts = [
            f"{format_percent(difference)} points over {other.name}"
            for other, difference in zip(others, differences, strict=True)
        ]
        return f"{method.name}: {', '.join(texts)}", differences

    def evaluate_superiority(claim: str, method: Method, *others: Method) -> Claim:
        text, differences = compare_accuracies(method, *others)
        return Claim(
            claim,
            text,
            all(difference > _SIGNIFICANCE_THRESHOLD * error for difference, error in differences),
        )

    def compute_purity(cut_offset: float) -> tuple[float, float]:
        linear = basic_predictions[Method("slides", "linear cut")]
        shifted = linear._replace(accepted_mask=linear.scores > cut_offset)
        return compute_metrics(shifted, test_events)["purity"]

    basic_names = test_events.get_variable_names(extended=False)
    top_variables = [name for name in f_values if name in basic_names][: len(BEST_VARIABLES)]
    printed_prediction = basic_predictions[Method("slides", "printed D and cut")]
    printed_metrics = compute_metrics(printed_prediction, test_events)
    printed_accuracy, printed_error = printed_metrics["accuracy"]
    _, differences = compare_accuracies(divisive, kmeans, peano)
    mean_difference = sum(difference for difference, _ in differences) / 2
    baseline_text, baseline_differences = compare_accuracies(
        best_method, Method("baseline", "linear discriminant"), Method("baseline", "decision tree")
    )
    tight_purity, loose_purity = compute_purity(1), compute_purity(-1)
    return [
        Claim(
            f"The best variables are {', '.join(BEST_VARIABLES)}",
            f"the six largest F are {', '.join(top_variables)}",
            set(top_variables) == set(BEST_VARIABLES),
        ),
        Claim(
            "The printed D with its cut 2.51 selects HZ",
            f"accuracy {format_percent(printed_metrics['accuracy'])}% on unscaled variables; "
            f"area under the ROC curve {printed_metrics['auc']:.2f}",
            printed_accuracy - 0.5 > _SIGNIFICANCE_THRESHOLD * printed_error,
        ),
        evaluate_superiority(
            "Hierarchical clustering is the best of the three", divisive, kmeans, peano
        ),
        Claim(
            "It leads the other two by 1 to 3 points on average",
            f"by {100 * mean_difference:.1f} points",
            0.01 <= mean_difference <= 0.03,
        ),
        Claim(
            "A tighter cut on D raises the purity",
            f"{format_percent(loose_purity)}% at D* - 1, {format_percent(tight_purity)}% at D* + 1",
            tight_purity[0] - loose_purity[0]
            > _SIGNIFICANCE_THRESHOLD * (tight_purity[1] + loose_purity[1]),
        ),
        Claim(
            "Clustering is comparable (within 3 points) to discriminant analysis and trees",
            baseline_text,
            all(difference > -_MAX_COMPARABLE_DEFICIT for difference, _ in baseline_differences),
        ),
        evaluate_superiority(
            "A neural network is better", Method("baseline", "neural network"), best_method
        ),
        evaluate_superiority(
            "Non-linear discriminant analysis is better",
            Method("baseline", "quadratic discriminant"),
            best_method,
        ),
    ]


def format_percent(measurement: tuple[float, float], digits: int = 1) -> str:
    return format_measurement(100 * measurement[0], 100 * measurement[1], digits=digits)
