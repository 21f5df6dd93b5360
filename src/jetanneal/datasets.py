"""The events that are bundled with the package."""

from pathlib import Path

import awkward as ak

from jetanneal.io.reading import read

SAMPLE_FILE = Path(__file__).with_name("data") / "dijets.parquet"


def sample_events() -> ak.Array:
    """Load the bundled events: `generate("dijets-a", 100, seed=2004)`, stored as float32.

    Returns:
        The particles of 100 dijet events at 14 TeV, as `read` gives them.
    """
    return read(SAMPLE_FILE)
