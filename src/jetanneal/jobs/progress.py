"""Progress callbacks."""

from collections.abc import Callable

type ProgressCallback = Callable[[float], None]
"""Receives the completed fraction of the input, from 0 to 1."""


def scale_progress(
    report_progress: ProgressCallback, file_index: int, file_count: int
) -> ProgressCallback:
    """A callback for file `file_index` that reports the progress over all `file_count` files."""
    return lambda fraction: report_progress((file_index + fraction) / file_count)
