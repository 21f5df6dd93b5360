"""The jet algorithms and their parameters on the command line, one row each."""

from typing import TYPE_CHECKING, Any

from jetanneal.cli.option_tables import OptionRow, OptionTable

if TYPE_CHECKING:
    from jetanneal.jets.base import Definition

ALGORITHMS: OptionTable[Definition[Any]] = OptionTable(
    help_panel="Jet definition",
    selector_flags="--algorithm -a",
    default_name="annealing",
    class_paths={
        "annealing": "jetanneal:Annealing",
        "ee-annealing": "jetanneal:EEAnnealing",
        "antikt": "jetanneal:AntiKt",
        "kt": "jetanneal:Kt",
        "cambridge-aachen": "jetanneal:CambridgeAachen",
        "genkt": "jetanneal:GenKt",
        "variable-r": "jetanneal:VariableR",
        "cone": "jetanneal:Cone",
        "siscone": "jetanneal:SISCone",
        "durham": "jetanneal:Durham",
        "jade": "jetanneal:Jade",
        "cambridge": "jetanneal:Cambridge",
        "ee-genkt": "jetanneal:EEGenKt",
        "valencia": "jetanneal:Valencia",
    },
    aliases={"ca": "cambridge-aachen"},
    field_options={
        "beta": OptionRow("--beta", float, "X", "The inverse temperature, or Valencia's beta."),
        "threshold": OptionRow("--threshold", float, "GEV", "The background term of annealing."),
        "min_weight": OptionRow("--min-weight", float, "X", "Minimum annealing cluster weight."),
        "assignment": OptionRow("--assignment", str, "soft|hard", "Annealing jet membership."),
        "R": OptionRow("--radius -R", float, "X", "The jet radius."),
        "p": OptionRow("--power -p", float, "X", "The exponent of generalised kt."),
        "gamma": OptionRow("--gamma", float, "X", "The exponent of Valencia's beam distance."),
        "rho": OptionRow("--rho", float, "GEV", "A variable radius is this over pT."),
        "min_radius": OptionRow("--min-radius", float, "X", "The minimum variable radius."),
        "max_radius": OptionRow("--max-radius", float, "X", "The maximum variable radius."),
        "min_pt": OptionRow("--min-pt", float, "GEV", "Keep only jets above this pT."),
        "min_energy": OptionRow("--min-energy", float, "GEV", "Keep only jets above this energy."),
        "n_jets": OptionRow("--n-jets", int, "N", "Find exactly this many jets."),
        "d_cut": OptionRow("--d-cut", float, "GEV²", "Stop merging at this distance."),
        "y_cut": OptionRow("--y-cut", float, "X", "Stop merging at this scaled distance."),
        "recombination": OptionRow("--recombination", str, "SCHEME", "The scheme; E by default."),
        "seed_et": OptionRow("--seed-et", float, "GEV", "The minimum ET of a cone seed."),
        "overlap": OptionRow("--overlap", float, "X", "The split-merge threshold of a cone."),
    },
    preset_options={
        "ORIGINAL": OptionRow("--original", bool, None, "Annealing as in the original paper."),
    },
)
