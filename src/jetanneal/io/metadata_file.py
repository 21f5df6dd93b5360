"""The JSON file beside an output whose format cannot store metadata."""

import json
from pathlib import Path
from typing import Any

from jetanneal.io.library_errors import translate_library_errors


def get_metadata_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.jetanneal.json")


def read_metadata_file(path: Path) -> dict[str, Any]:
    """The metadata of the output `path`, or {} if it has none."""
    metadata_path = get_metadata_path(path)
    with translate_library_errors("JSON metadata"):
        return dict(json.loads(metadata_path.read_bytes())) if metadata_path.exists() else {}
