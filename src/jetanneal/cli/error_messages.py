"""Render the Python parameters in library error messages as command-line options.

A library message that tells the caller to pass a parameter writes it as `name=`, `name=True` or
`name="value"`. The command line shows `--option`, `--option` and `--option value`. The subject of
a validation message, as in "name must be positive", is replaced too.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_PARAMETERS_WITH_SAME_NAME = (
    "allow_mismatch",
    "areas",
    "collection",
    "collision_energy",
    "columns",
    "coordinates",
    "event_columns",
    "event_separator",
    "event_weight",
    "invalid",
    "label_collection",
    "label_min_pt",
    "label_pdg_id",
    "max_constituents",
    "max_rapidity",
    "neutrinos",
    "overwrite",
    "particle_weight",
    "pdg_id_column",
    "pileup",
    "remove_charged_pileup",
    "seed",
    "status",
    "substructure",
    "threads",
    "timeout",
    "units",
    "workers",
    "ww",
)
_OPTIONS_BY_PARAMETER = {
    **{name: f"--{name.replace('_', '-')}" for name in _PARAMETERS_WITH_SAME_NAME},
    "class_label": "CLASS=FILE",
    "groomer": "--groom",
    "label_column": "--label",
    "n_events": "--events",
    "n_training": "--events",
}
# Only a complete word matches, so that a path such as data/collection=1.root is unchanged. So is
# a word that ends in a colon, which is the path at the start of a message.
_PARAMETER_PATTERN = re.compile(
    r"""(?<!\S)(?P<name>\w+)(?:
        =(?:True|["'](?P<quoted>[^\s"']+)["'])?(?=[,.;:)]?(?:\s|$))
        | =(?P<value>\S*[^\s:])(?=\s|$)
        | (?=(?:\s(?:and|or)\s\w+)*\s(?:must|are\smutually|is\srequired)\b)
    )""",
    re.VERBOSE,
)
# Before "must", these words are the subject only at the start of a message.
_COMMON_NOUNS = ("collection", "columns", "coordinates", "status", "units", "workers")


def render_parameters_as_options(
    message: str, options_by_parameter: Mapping[str, str] = _OPTIONS_BY_PARAMETER
) -> str:
    def render_option(match: re.Match[str]) -> str:
        is_prose = match[0] in _COMMON_NOUNS and message[: match.start()][-2:] not in ("", ": ")
        if is_prose or match["name"] not in options_by_parameter:
            return match[0]
        option, value = options_by_parameter[match["name"]], match["quoted"] or match["value"]
        return f"{option} {value}" if value else option

    return _PARAMETER_PATTERN.sub(render_option, message)


@contextmanager
def use_option_names(options_by_parameter: Mapping[str, str]) -> Iterator[None]:
    """Render the parameters in a `ValueError` of the block, whose options depend on the context."""
    try:
        yield
    except ValueError as error:
        raise ValueError(render_parameters_as_options(str(error), options_by_parameter)) from error
