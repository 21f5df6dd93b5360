from dataclasses import dataclass, fields

import pytest
import typer

import jetanneal as ja
from jetanneal.cli.algorithm_options import ALGORITHMS
from jetanneal.cli.option_groups import expand_option_groups
from jetanneal.cli.option_tables import OptionRow, OptionTable


@dataclass(frozen=True)
class Smoothing:
    beta: float


FILTERS = OptionTable(
    help_panel="Filter",
    selector_flags="--filter",
    class_paths={"smoothing": f"{__name__}:Smoothing"},
    field_options={"beta": OptionRow("--filter-beta", float, "X", "The exponent.")},
)


def parse_arguments(arguments):
    app, values = typer.Typer(), []

    @app.command()
    @expand_option_groups(
        definition=ALGORITHMS.build_option_group(), jet_filter=FILTERS.build_option_group()
    )
    def record_values(*, definition, jet_filter):
        values.extend(
            [ALGORITHMS.build_from_choice(definition), FILTERS.build_from_choice(jet_filter)]
        )

    app(arguments.split(), standalone_mode=False)
    return values


def test_every_definition_and_field_has_a_row():
    exported = [getattr(ja, name) for name in ja.__all__]
    classes = {item for item in exported if isinstance(item, type)} - {ja.Definition}
    definitions = {item for item in classes if issubclass(item, ja.Definition)}
    paths = {f"jetanneal:{item.__name__}" for item in definitions}
    assert paths == set(ALGORITHMS.class_paths.values())
    field_names = {field.name for item in definitions for field in fields(item) if field.init}
    assert field_names == set(ALGORITHMS.field_options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", [ja.Annealing(), None]),
        ("--original", [ja.Annealing(**ja.Annealing.ORIGINAL), None]),
        ("--original --beta 2", [ja.Annealing(**ja.Annealing.ORIGINAL | {"beta": 2}), None]),
        ("--threshold 0", [ja.Annealing(threshold=0), None]),
        ("-a Anti-kT -R 0.4", [ja.AntiKt(0.4), None]),
        ("--algorithm C/A --radius 1", [ja.CambridgeAachen(1), None]),
        ("--beta 2 --filter smoothing --filter-beta 3", [ja.Annealing(2), Smoothing(3)]),
    ],
)
def test_options_build_values(arguments, expected):
    assert parse_arguments(arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--filter-beta 3", "--filter-beta requires --filter"),
        ("-a kt -R 1 --original", "kt does not accept --original"),
        ("--n-jets 2 --threshold 5", "--n-jets and --threshold are mutually exclusive"),
        ("--filter smoothing", "smoothing requires --filter-beta"),
        ("--filter median", "unknown filter 'median': choose from smoothing"),
    ],
)
def test_invalid_options_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        parse_arguments(arguments)
