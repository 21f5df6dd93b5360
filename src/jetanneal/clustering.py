"""`cluster`: the entry point for every jet algorithm."""

from collections.abc import Sequence
from typing import Any

from jetanneal.events.batch import MAX_PARTICLES, InvalidPolicy, build_batch
from jetanneal.jets.base import Definition, Result, require_definition
from jetanneal.pileup.base import PileupMethod, require_pileup_method


def cluster[ResultType: Result](
    particles: Any,
    definition: Definition[ResultType],
    *,
    pileup: PileupMethod | None = None,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ResultType:
    """Find the jets of each event.

    Args:
        particles: An Awkward array of momentum records, clustered along its last axis; or rows
            of px, py, pz, E in NumPy arrays. A single event gives results for a single event.
        definition: The algorithm and its parameters, such as `AntiKt(0.4)`.
        pileup: A pile-up correction for a pp algorithm, such as `SoftKiller(max_rapidity=4)`.
            `min_pt` and the order of jets apply after it, and `particle_weight` before it.
        particle_weight: A factor on each four-momentum: the name of a field, such as
            "puppiWeight", or an array with the nesting of `particles`.
        coordinates: The meaning of unnamed columns, such as "pt,eta,phi,mass". "_" skips one.
        threads: The number of threads; None uses every usable core. The result does not
            depend on it.
        invalid: For an event with a NaN, an infinity or a negative energy, "raise" an error or
            "skip" the event: its results are None, and `n_skipped` counts it.

    Returns:
        A `Result` with `jets`, `labels` and `constituents`.

    Raises:
        ValueError: `pileup` is combined with an e+e- algorithm.
        SchemaError: The momentum fields are missing, or unnamed columns are not px, py, pz, E.
        EventError: An event is invalid, or has more than `definition.max_particles` particles.
    """
    require_definition(definition)
    require_pileup_method(pileup, definition)
    batch = build_batch(
        particles,
        invalid=invalid,
        max_particles=definition.max_particles if pileup is None else MAX_PARTICLES,
        coordinates=coordinates,
        particle_weight=particle_weight,
    )
    if pileup is None:
        return definition.find_jets(batch, threads)
    return pileup.find_jets(definition, batch, threads)
