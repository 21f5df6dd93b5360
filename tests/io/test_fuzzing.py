"""A short run of the fuzzer. `python -m benchmarks fuzzing` is the full run."""

import pytest

from tests.support.fuzzing import SEEDS, fuzz_parser


@pytest.mark.parametrize("parser_name", SEEDS)
def test_mutated_files_give_a_result_or_one_of_our_errors(tmp_path, parser_name):
    outcome_counts = fuzz_parser(parser_name, tmp_path, 200).outcome_counts
    assert outcome_counts["read"] > 10
    assert outcome_counts["FileFormatError"] > 10
