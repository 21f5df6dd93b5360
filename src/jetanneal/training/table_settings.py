"""The settings that determine the variables of a table. A model applies only to equal ones."""

import re
from collections.abc import Mapping
from typing import Any

from jetanneal.jobs.variable_processors import is_same_energy

type TableSettings = dict[str, Any]
"""By the name that an error message uses. A setting that is absent is unknown or irrelevant."""

# Tables without the key `kinematic_fit` are from version 0.1.0, for which None meant this energy.
_FORMER_DEFAULT_ENERGY = 300.0
# The parts of a repr that change no value: a cut on the jets, which selects rows, and a final ".0".
_IRRELEVANT_TEXT = re.compile(r"(?<=\()min_(pt|energy)=[^,)]+, |, min_(pt|energy)=[^,)]+|\.0\b")
_PARTICLE_SETTINGS = {
    "neutrinos": "neutrinos",
    "particle_weight": "particle weight",
    "min_pt": "minimum particle pT",
    "max_eta": "maximum particle |eta|",
}
_JET_SETTINGS = {
    "pileup": "pile-up method",
    "remove_charged_pileup": "charged pile-up removal",
    "groomer": "groomer",
}


def is_jet_output(metadata: Mapping[str, Any]) -> bool:
    """Whether `metadata` is that of `cluster` or `export`."""
    return "definition" in metadata and "variables" not in metadata


def extract_table_settings(metadata: Mapping[str, Any]) -> TableSettings:
    """The settings in the `metadata` of an output. A table from elsewhere has none."""
    if not metadata.keys() & {"definition", "variables"}:
        return {}
    selection = metadata.get("selection", {})
    settings = {name: selection.get(key) for key, name in _PARTICLE_SETTINGS.items()}
    settings["particle status"] = selection.get("status") or "final"
    if "definition" in metadata:
        settings["jet definition"] = metadata["definition"]
    if metadata.get("variables") == "extended":
        default_energy = None if "kinematic_fit" in metadata else _FORMER_DEFAULT_ENERGY
        settings["collision energy"] = metadata.get("collision_energy") or default_energy
    if is_jet_output(metadata):
        settings |= {name: metadata.get(key) for key, name in _JET_SETTINGS.items()}
        if "substructure" in metadata:
            settings["substructure"] = metadata["substructure"]
    return {
        name: _IRRELEVANT_TEXT.sub("", value) if isinstance(value, str) else value
        for name, value in settings.items()
    }


def merge_table_settings(
    metadata_by_name: Mapping[str, Mapping[str, Any]], *, allow_mismatch: bool
) -> TableSettings:
    """The settings that all inputs share. Unless `allow_mismatch`, a difference is an error."""
    merged: TableSettings = {}
    for name, metadata in metadata_by_name.items():
        settings = extract_table_settings(metadata)
        if not allow_mismatch:
            require_equal_settings(name, settings, "the earlier inputs", merged)
        merged = settings | merged
    return merged


def require_equal_settings(
    name: str, settings: TableSettings, reference_name: str, reference: TableSettings
) -> None:
    """Raise `ValueError` if the table `name` differs from `reference` in a setting of both."""
    differences = [
        f"{key} {value}, not {reference[key]}"
        for key, value in settings.items()
        if key in reference
        and value != reference[key]
        and not (key == "collision energy" and is_same_energy(value, reference[key]))
    ]
    if differences:
        raise ValueError(
            f"{name}: its variables were computed with other options than those of "
            f"{reference_name} ({'; '.join(differences)}): "
            "compute them again, or specify allow_mismatch=True"
        )
