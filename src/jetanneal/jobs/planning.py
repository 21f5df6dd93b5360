"""The inspection of each input before a run: its schema, and where to split it into shards."""

import math
from typing import NamedTuple

from jetanneal.io.chunks import find_split_points
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import SplitPoint
from jetanneal.jobs.job import Job

# This much input takes about a second to process. The overhead of a shard is a few milliseconds.
SHARD_BYTES = 128 << 20


class InputPlan(NamedTuple):
    """An input that can be processed."""

    schema: FileSchema
    boundaries: list[SplitPoint]
    """The first event of each shard after the first. They are the same for every executor."""


def plan_input(job: Job, shard_bytes: int, file: InputFile) -> InputPlan | str:
    """The plan for `file`. Invalid input returns its error message, so that others continue."""
    try:
        return InputPlan(
            job.inspect_file(file), find_shard_boundaries(job.read_options, shard_bytes, file)
        )
    except ValueError as error:
        return str(error)


def find_shard_boundaries(
    options: ReadOptions, shard_bytes: int, file: InputFile
) -> list[SplitPoint]:
    """The split points of `file` in the selected range that are about `shard_bytes` apart."""
    if file.size <= shard_bytes:
        return []
    points = find_split_points(file, options)
    stride = math.ceil(len(points) * shard_bytes / file.size)
    interior_indices = options.get_event_range(points[-1].event_index + 1)[1:]
    points_by_index = {point.event_index: point for point in points[::stride]}
    return [point for index, point in points_by_index.items() if index in interior_indices]
