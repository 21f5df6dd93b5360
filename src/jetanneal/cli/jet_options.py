"""The options of `cluster` and `export` that define, correct, groom and label the jets."""

from functools import partial
from typing import Annotated, Any, Literal

from jetanneal.cli.algorithm_options import ALGORITHMS
from jetanneal.cli.option_groups import expand_option_groups
from jetanneal.cli.option_tables import OptionChoice, OptionRow, OptionTable
from jetanneal.cli.options import build_panel_option
from jetanneal.validation import require_number

_PILEUP, _SUBSTRUCTURE = "Pile-up", "Grooming and substructure"

PILEUP_METHODS: OptionTable[Any] = OptionTable(
    help_panel=_PILEUP,
    selector_flags="--pileup",
    class_paths={
        "annealing-filter": "jetanneal:AnnealingFilter",
        "area-median": "jetanneal:AreaMedian",
        "soft-killer": "jetanneal:SoftKiller",
        "constituent-subtraction": "jetanneal:ConstituentSubtraction",
    },
    aliases={"filter": "annealing-filter"},
    field_options={
        "max_rapidity": OptionRow("--max-rapidity", float, "Y", "The detector's acceptance."),
        "cell_size": OptionRow("--cell-size", float, "X", "The side of a grid cell."),
        "ghost_area": OptionRow(
            "--ghost-area", float, "X", "The area of a ghost, for area-median."
        ),
        "max_distance": OptionRow("--max-distance", float, "X", "The range of the subtraction."),
        "alpha": OptionRow("--alpha", float, "X", "The pT exponent of the subtraction's distance."),
        "beta": OptionRow("--filter-beta", float, "X", "The filter's inverse temperature."),
        "significance": OptionRow("--significance", float, "X", "The filter's threshold."),
    },
)
GROOMERS: OptionTable[Any] = OptionTable(
    help_panel=_SUBSTRUCTURE,
    selector_flags="--groom",
    class_paths={
        "soft-drop": "jetanneal:SoftDrop",
        "trimming": "jetanneal:Trimming",
        "pruning": "jetanneal:Pruning",
    },
    field_options={
        "z_cut": OptionRow("--z-cut", float, "X", "The threshold of soft drop or pruning."),
        "beta": OptionRow("--groom-beta", float, "X", "The angular exponent of soft drop."),
        "R": OptionRow("--groom-radius", float, "X", "The radius of soft drop; -R by default."),
        "subjet_radius": OptionRow("--subjet-radius", float, "X", "The radius of trimming."),
        "min_pt_fraction": OptionRow("--min-pt-fraction", float, "X", "The threshold of trimming."),
        "radius_factor": OptionRow("--radius-factor", float, "X", "The radius factor of pruning."),
    },
)

_build_substructure_option = partial(build_panel_option, _SUBSTRUCTURE)
_build_label_option = partial(build_panel_option, "Labels")

RemoveChargedPileup = Annotated[
    bool,
    build_panel_option(
        _PILEUP, None, "Omit charged particles whose vertex is not 0.", "--remove-charged-pileup"
    ),
]


@expand_option_groups(
    algorithm=ALGORITHMS.build_option_group(),
    pileup=PILEUP_METHODS.build_option_group(),
    groom=GROOMERS.build_option_group(),
)
def build_jet_options(
    *,
    algorithm: OptionChoice,
    pileup: OptionChoice,
    remove_charged_pileup: RemoveChargedPileup = False,
    areas: Annotated[
        bool, build_panel_option(_PILEUP, None, "Write rho and each jet's area.", "--areas")
    ] = False,
    groom: OptionChoice,
    substructure: Annotated[
        bool,
        _build_substructure_option(None, "Write tau1 to tau4, C2, D2, N2, M2.", "--substructure"),
    ] = False,
    substructure_beta: Annotated[
        float, _build_substructure_option("X", "The angular exponent of those.")
    ] = 1,
    substructure_axes: Annotated[
        Literal["one-pass-kt", "kt", "wta-kt"],
        _build_substructure_option("NAME", "The axes of tau: one-pass-kt, kt or wta-kt."),
    ] = "one-pass-kt",
    ungroomed_substructure: Annotated[
        bool,
        _build_substructure_option(
            None, "Compute them before grooming, not after.", "--ungroomed-substructure"
        ),
    ] = False,
    label_collection: Annotated[
        str | None, _build_label_option("NAME", "Label jets with this collection, as in b_hadrons.")
    ] = None,
    label_pdg_id: Annotated[
        str | None,
        _build_label_option("A,B,...", "Label with b or c hadrons or PDG IDs, as in b,c,15."),
    ] = None,
    label_min_pt: Annotated[
        float | None, _build_label_option("GEV", "The minimum pT of a labelling particle.")
    ] = None,
) -> dict[str, Any]:
    """The keyword arguments of `ClusteringProcessor` that these options determine."""
    require_number("--substructure-beta", substructure_beta, above=0)
    definition = ALGORITHMS.build_from_choice(algorithm)
    max_rapidity = pileup.arguments.pop("max_rapidity") if areas and not pileup.name else None
    groomer_defaults = {"R": definition.R} if hasattr(definition, "R") else {}
    return {
        "definition": definition,
        "is_default_definition": algorithm.name is None,
        "pileup": PILEUP_METHODS.build_from_choice(pileup),
        "remove_charged_pileup": remove_charged_pileup,
        "areas": areas,
        "max_rapidity": max_rapidity,
        "groomer": GROOMERS.build_from_choice(groom, **groomer_defaults),
        "substructure": substructure,
        "substructure_beta": substructure_beta,
        "substructure_axes": substructure_axes,
        "ungroomed_substructure": ungroomed_substructure,
        "label_collection": label_collection,
        "label_pdg_id": label_pdg_id,
        "label_min_pt": label_min_pt,
    }
