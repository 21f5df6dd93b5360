"""The text, tables and figure captions of the Higgs report."""

from jetanneal.studies.higgs import figures
from jetanneal.studies.higgs.claims import BEST_VARIABLES, format_percent
from jetanneal.studies.higgs.methods import (
    BASIC,
    EXTENDED,
    FeatureSet,
    Method,
    PredictionTable,
    compute_accuracy_difference,
)
from jetanneal.studies.higgs.samples import SIGNAL, LabelledEvents
from jetanneal.studies.report import FigureBlock, Results, Section, Table, format_measurement

_KMEANS, _BOOSTING = Method("ours", "k-means"), Method("baseline", "gradient boosting")


def build_summary_section(
    results: Results, predictions: PredictionTable, test_events: LabelledEvents
) -> Section:
    def describe_performance(feature_set: FeatureSet, variables: str) -> str:
        kmeans, boosting = (
            results["methods"][feature_set][method] for method in (_KMEANS, _BOOSTING)
        )
        difference = compute_accuracy_difference(
            predictions[feature_set][_KMEANS], predictions[feature_set][_BOOSTING], test_events
        )
        return (
            f"On {variables}, our k-means is right for {format_percent(kmeans['accuracy'])}% of "
            f"the test events and gradient boosting for {format_percent(boosting['accuracy'])}%, "
            f"a difference of {format_percent(difference, 2)} points. At the real cross sections, "
            f"{format_percent(kmeans['real_purity'])}% of what k-means accepts is signal."
        )

    claims = [
        (claim["claim"], claim["measured"], "yes" if claim["holds"] else "no")
        for claim in results["claims"]
    ]
    return Section(
        "Summary",
        [
            "This repeats the analysis of M. Mjahed, “The use of clustering techniques for the "
            "classification of high energy physics data” (slides, ACAT 2005), on Pythia 8 events "
            "without a detector. Each method appears as the slides give it, and in our strong "
            "form with a learned metric and an ensemble. All errors are statistical.",
            describe_performance(BASIC, "the slides' 17 variables"),
            describe_performance(EXTENDED, "the extended set"),
            Table(
                ("the slides' claim", "measured", "holds"),
                claims,
                "The slides' forms of the methods, on the 17 variables. Points are of accuracy.",
            ),
        ],
    )


def build_samples_section(results: Results) -> Section:
    rows = [
        (
            f"{name} (signal)" if name == SIGNAL else name,
            format_measurement(statistics["femtobarn"], statistics["femtobarn_error"], digits=1),
            f"{statistics['generated']:,}",
            format_percent((statistics["preselected"], statistics["preselected_error"])),
            f"{statistics['training']:,}",
            f"{statistics['test']:,}",
        )
        for name, statistics in results["samples"].items()
    ]
    columns = ("process", "cross section [fb]", "generated", "preselected [%]", "training", "test")
    return Section(
        "Samples",
        [
            "e⁺e⁻ at 300 GeV, with a Higgs boson of 125 GeV that decays to b quarks, and W and Z "
            "bosons that decay to quarks. Events pass the preselection with Durham y34 > 0.004 and "
            "a visible energy above 80% of the collision energy. Test events take no part in "
            "fitting or in choosing any setting.",
            Table(columns, rows),
            "“Equal classes” is this mixture: half signal, and the backgrounds in equal parts. "
            "“Real cross sections” weights each process by its preselected cross section, "
            f"which leaves {100 * results['real_signal_share']:.2f}% signal.",
        ],
    )


def build_variables_section(training_events: LabelledEvents, f_values: dict[str, float]) -> Section:
    basic_names = training_events.get_variable_names(False)
    extended_names = training_events.get_variable_names(True)[len(basic_names) :]
    return Section(
        "Variables",
        [
            FigureBlock(
                "variables",
                figures.draw_variable_distributions(training_events, basic_names, column_count=5),
                "The slides' 17 variables in the training events. Their formulas for BAP, Bed and "
                "M11 to M61 are lost, so those definitions are ours.",
            ),
            FigureBlock(
                "extended-variables",
                figures.draw_variable_distributions(
                    training_events, extended_names, column_count=5
                ),
                "What the extended set adds: the dijet masses of the best pairing under each "
                "hypothesis and their distance from it, and the activity of the event.",
            ),
            FigureBlock(
                "f-ranking",
                figures.draw_variable_ranking(f_values, basic_names, BEST_VARIABLES),
                "F compares the means of the classes, so it undervalues a peak on a broad "
                "background.",
            ),
        ],
    )


def build_classifiers_section(
    results: Results, predictions: PredictionTable, test_events: LabelledEvents
) -> Section:
    quantities = {
        "accuracy": "accuracy",
        "efficiency": "HZ efficiency",
        "purity": "HZ purity",
        "background_efficiency": "background efficiency",
        "background_purity": "background purity",
        "real_purity": "HZ purity, real cross sections",
    }

    def build_table(feature_set: FeatureSet) -> Table:
        rows = [
            (method, *(format_percent(metrics[quantity]) for quantity in quantities))
            for method, metrics in results["methods"][feature_set].items()
        ]
        caption = (
            f"With the {feature_set}; in percent. Efficiency is the share of a class that is "
            "assigned to it, and purity the share of what is assigned that belongs there."
        )
        return Table(("method", *quantities.values()), rows, caption)

    return Section(
        "Classifiers",
        [
            FigureBlock(
                "methods",
                figures.draw_method_comparison(predictions, test_events),
                "The slides' forms (orange), ours (blue) and scikit-learn's rivals (grey). All are "
                "trained on equal classes and choose the more likely one.",
            ),
            build_table(BASIC),
            build_table(EXTENDED),
        ],
    )


def build_cuts_section(predictions: PredictionTable, test_events: LabelledEvents) -> Section:
    return Section(
        "Efficiency against purity",
        [
            FigureBlock(
                "purity-against-cut",
                figures.draw_cut_scans(predictions, test_events),
                "A tighter cut trades efficiency for purity. A linear D gains only up to a point, "
                "because its far tail holds background too. Bands are one standard error.",
            ),
            FigureBlock(
                "roc",
                figures.draw_roc_curves(predictions, test_events),
                "ROC curves, with the backgrounds in equal parts. The slides' k-means has two "
                "centroids, and so one working point.",
            ),
        ],
    )


def build_jets_section(results: Results, test_events: LabelledEvents) -> Section:
    gains = results["annealing_minus_durham"]

    def format_cells(method: Method, feature_set: FeatureSet) -> tuple[str, str]:
        accuracy = results["methods"][feature_set][method]["accuracy"]
        return format_percent(accuracy), format_percent(gains[feature_set][method])

    rows = [
        (method, *(cell for feature_set in gains for cell in format_cells(method, feature_set)))
        for method in results["methods"][BASIC]
        if method.family == "ours" or method == _BOOSTING
    ]
    columns = ("method", "17 variables", "gain over Durham", "extended set", "gain over Durham")
    return Section(
        "Annealing jets against Durham",
        [
            "The same events, with the four jets of least distortion in place of Durham's four.",
            FigureBlock(
                "dijet-masses",
                figures.draw_dijet_masses(test_events),
                "The best HZ pairing in signal events, after fitting jet energies to the beams.",
            ),
            Table(columns, rows, "Accuracy on annealing jets, in percent."),
        ],
    )
