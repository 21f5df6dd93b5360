import pytest

from jetanneal.cli.error_messages import render_parameters_as_options


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("specify overwrite=True to replace it", "specify --overwrite to replace it"),
        ('specify invalid="skip"', "specify --invalid skip"),
        ("specify collection=, or label_column=", "specify --collection, or --label"),
        ('specify coordinates="E,px,py,pz".', "specify --coordinates E,px,py,pz."),
        ("n_training must be at least 9, not 1", "--events must be at least 9, not 1"),
        ("a.root: select fewer with n_events=", "a.root: select fewer with --events"),
        ("ww=data/w.root requires files", "--ww data/w.root requires files"),
        ("a.csv: units must be one of", "a.csv: --units must be one of"),
    ],
)
def test_parameters_are_rendered_as_options(message, expected):
    assert render_parameters_as_options(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "collection=1.root: truncated",
        "a/overwrite=True: truncated",
        "unknown=True",
        "all columns must be numeric",
    ],
)
def test_other_text_is_unchanged(message):
    assert render_parameters_as_options(message) == message
