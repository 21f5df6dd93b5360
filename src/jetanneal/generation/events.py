"""Generate a named process: as one sample, in chunks, or as several parallel samples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.generation.processes import PROCESSES
from jetanneal.generation.pythia import MAX_SEED, PythiaGenerator
from jetanneal.generation.settings import Settings, convert_to_lines
from jetanneal.parallel import get_usable_core_count, map_on_processes
from jetanneal.validation import require_choice, require_count, require_number

MAX_PILEUP = 2_000
# About 25 MB of particles.
_COLLISIONS_PER_CHUNK = 1_000


@dataclass(frozen=True, eq=False)
class Generated:
    """Simulated events. Momenta are in GeV, and each particle has a `pdg_id`."""

    process: str
    particles: ak.Array
    """The visible final state, with `charge`, and with pile-up `vertex` (0 is the hard one)."""
    partons: ak.Array
    """The hard process's outgoing quarks and gluons; a boson's two quarks are adjacent."""
    weights: Float64Array
    cross_section: float
    """In pb, for the decays that the process allows."""
    cross_section_error: float
    b_hadrons: ak.Array
    """The weakly decaying b hadrons of the hard collision."""
    beam_ids: tuple[int, int]
    """The PDG codes of the two beams."""
    collision_energy: float
    """The centre-of-mass energy in GeV."""

    def __len__(self) -> int:
        return len(self.particles)

    def __repr__(self) -> str:
        cross_section = f"{self.cross_section:.4g} ± {self.cross_section_error:.2g} pb"
        return f"<Generated {self.process}: {len(self):,} events, {cross_section}>"


def generate(
    process: str,
    n_events: int,
    *,
    seed: int = 1,
    pileup: float = 0,
    settings: Settings = (),
    max_eta: float | None = None,
) -> Generated:
    """Simulate `n_events` of a named process with Pythia 8.

    Args:
        process: The process name, such as "dijets-a" or "ee-hz".
        n_events: The number of events.
        seed: The random seed, from 0 to 899,999,999.
        pileup: The Poisson mean of the number of minimum-bias collisions added to each event.
        settings: Pythia settings that are applied after those of `process`, as lines or as a
            mapping such as `{"PartonLevel:MPI": False}`.
        max_eta: Keep only the particles with |eta| below this value.

    Returns:
        The events and their cross section.

    Raises:
        ImportError: `pythia8mc` is not installed.
        ValueError: An argument is out of range, Pythia rejects `settings`, or `pileup` is
            combined with a lepton beam.
    """
    chunks = list(
        generate_chunks(
            process, n_events, seed=seed, pileup=pileup, settings=settings, max_eta=max_eta
        )
    )
    return replace(
        chunks[-1],
        particles=ak.concatenate([chunk.particles for chunk in chunks]),
        partons=ak.concatenate([chunk.partons for chunk in chunks]),
        b_hadrons=ak.concatenate([chunk.b_hadrons for chunk in chunks]),
        weights=np.concatenate([chunk.weights for chunk in chunks]),
    )


def generate_chunks(
    process: str,
    n_events: int,
    *,
    seed: int = 1,
    pileup: float = 0,
    settings: Settings = (),
    max_eta: float | None = None,
    chunk_size: int | None = None,
) -> Iterator[Generated]:
    """Simulate the same events as `generate`, in constant memory.

    Args:
        process, n_events, seed, pileup, settings, max_eta: As for `generate`.
        chunk_size: The number of events per chunk. By default, about 1,000 collisions.

    Returns:
        An iterator over the chunks. The cross section of each is estimated from all the events
        generated so far.

    Raises:
        ImportError, ValueError: As for `generate`.
    """
    require_choice("process", process, PROCESSES)
    require_count("n_events", n_events)
    require_count("seed", seed, at_least=0)
    if seed >= MAX_SEED:
        raise ValueError(f"seed must be below {MAX_SEED:,}, not {seed}")
    require_number("pileup", pileup, at_least=0, at_most=MAX_PILEUP)
    if max_eta is not None:
        require_number("max_eta", max_eta, above=0, at_most=100)
    if chunk_size is None:
        chunk_size = max(1, int(_COLLISIONS_PER_CHUNK / (1 + pileup)))
    require_count("chunk_size", chunk_size)
    generator = PythiaGenerator([*PROCESSES[process], *convert_to_lines(settings)], seed)
    pileup_generator = _PileupGenerator(generator, pileup, seed) if pileup else None

    def generate_chunk(event_count: int) -> Generated:
        events = generator.generate_events(event_count, max_eta)
        particles = events["particles"]
        if pileup_generator:
            particles = pileup_generator.overlay_collisions(particles, max_eta)
        return Generated(
            process,
            particles,
            events["partons"],
            ak.to_numpy(events["weight"]),
            *generator.cross_section,
            b_hadrons=events["b_hadrons"],
            beam_ids=generator.beam_ids,
            collision_energy=generator.collision_energy,
        )

    starts = range(0, n_events, chunk_size)
    return (generate_chunk(min(chunk_size, n_events - start)) for start in starts)


def generate_samples(
    samples: Mapping[str, Mapping[str, Any]], *, workers: int | None = None
) -> dict[str, Generated]:
    """Generate several samples in parallel, each in one worker process.

    Args:
        samples: The keyword arguments of `generate`, by sample name.
        workers: The maximum number of processes. By default, the number of usable cores.

    Returns:
        The events by sample name, in the order of `samples`.

    Raises:
        ChildProcessError: A worker process was killed.
        ValueError: `workers` is below 1, or `generate` rejects the arguments of a sample.
    """
    if workers is not None:
        require_count("workers", workers)
    process_count = min(workers or get_usable_core_count(), max(len(samples), 1))
    tasks = [(name, dict(arguments)) for name, arguments in samples.items()]
    completed_tasks = map_on_processes(_generate_sample, tasks, process_count)
    events_by_name = {name: events for (name, _), events in completed_tasks}
    return {name: events_by_name[name] for name in samples}


def _generate_sample(task: tuple[str, dict[str, Any]]) -> Generated:
    _, arguments = task
    return generate(**arguments)


class _PileupGenerator:
    """Independent minimum-bias collisions with the beams and decays of `hard_generator`."""

    def __init__(self, hard_generator: PythiaGenerator, mean_count: float, seed: int) -> None:
        if hard_generator.has_lepton_beam:
            raise ValueError(f"pileup={mean_count} requires hadron beams, but a beam is a lepton")
        self._mean_count = mean_count
        self._rng = np.random.default_rng(seed)
        settings = [*PROCESSES["minimum-bias"], *hard_generator.pileup_settings]
        self._generator = PythiaGenerator(settings, int(self._rng.integers(1, MAX_SEED)))

    def overlay_collisions(self, particles: ak.Array, max_eta: float | None) -> ak.Array:
        """Append a Poisson number of collisions to each event, with their index as `vertex`."""
        counts = self._rng.poisson(self._mean_count, len(particles))
        collisions = particles[:, np.newaxis]
        if counts.any():
            pileup = self._generator.generate_events(int(counts.sum()), max_eta)["particles"]
            collisions = ak.concatenate([collisions, ak.unflatten(pileup, counts)], axis=1)
        vertex = ak.values_astype(ak.local_index(collisions, axis=1), np.int32)
        return ak.flatten(ak.with_field(collisions, vertex, "vertex"), axis=2)
