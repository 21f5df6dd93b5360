"""The processor of `jetanneal cluster`: jets, with their corrections, substructure and labels."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import awkward as ak
import numpy as np

from jetanneal.clustering import cluster
from jetanneal.errors import SchemaError
from jetanneal.events.batch import InvalidPolicy, build_batch
from jetanneal.events.momenta import RECORD_NAME
from jetanneal.events.nesting import ListLayer, build_records, compute_offsets
from jetanneal.io.chunks import Chunk, read_file_schema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns
from jetanneal.jets.base import Definition, Result, require_definition
from jetanneal.jobs import jet_columns
from jetanneal.jobs.jet_labels import JetLabelling, build_jet_labelling
from jetanneal.jobs.processors import (
    ChunkProcessor,
    OutputColumns,
    compute_missing_mask,
    count_items,
    fill_missing_lists,
    fill_missing_values,
)
from jetanneal.pileup.background_estimation import (
    DEFAULT_CELL_SIZE,
    estimate_background,
    estimate_batch_background,
)
from jetanneal.pileup.base import ParticleWeighting, PileupMethod, require_pileup_method
from jetanneal.pileup.cells import build_grid

if TYPE_CHECKING:
    from jetanneal.substructure.grooming import Groomer

_VERTEX_COLUMNS = ("vertex", "charge")
# The normalisation of N-subjettiness for an algorithm without a radius: the library's default.
_DEFAULT_RADIUS = 0.8
# In GeV per unit area. The underlying event gives 1 to 3, and each pile-up collision about 1.
_LARGE_RHO = 6
# Inside the acceptance of every LHC tracker.
_CENTRAL_RAPIDITY = 2.4


@dataclass(frozen=True)
class ClusteringProcessor(ChunkProcessor):
    """Outputs the jets of `definition`. `cluster_files` documents the arguments."""

    definition: Definition[Any]
    constituents: bool = False
    invalid: InvalidPolicy = "raise"
    _: KW_ONLY
    pileup: PileupMethod | None = None
    remove_charged_pileup: bool = False
    areas: bool = False
    max_rapidity: float | None = None
    groomer: Groomer[Any] | None = None
    substructure: bool = False
    substructure_beta: float = 1
    substructure_axes: str = "one-pass-kt"
    ungroomed_substructure: bool = False
    label_collection: str | None = None
    label_pdg_id: Any = None
    label_min_pt: float | None = None
    is_default_definition: bool = False
    """Whether the user chose no algorithm. An e+e- input is then an error."""

    def __post_init__(self) -> None:
        require_definition(self.definition)
        require_pileup_method(self.pileup, self.definition)
        if self.max_rapidity is not None and (self.pileup or not self.areas):
            raise ValueError("max_rapidity= requires areas=True; a pile-up method has its own")
        if self.areas and self.max_rapidity is None and self.pileup is None:
            raise ValueError("areas=True requires max_rapidity=")
        if self.definition.collider != "pp" and (self.groomer or self.substructure or self.areas):
            raise ValueError(
                f"areas, grooming and substructure require a pp algorithm, not {self.definition}"
            )
        substructure_options = self.substructure_beta, self.substructure_axes
        if not self.substructure and (
            self.ungroomed_substructure or substructure_options != (1, "one-pass-kt")
        ):
            raise ValueError("the options of the substructure require substructure=True")
        self._build_labelling()

    @property
    def settings(self) -> dict[str, Any]:
        labelling = self._build_labelling()
        optional_settings = {
            "pileup": self.pileup and repr(self.pileup),
            "remove_charged_pileup": self.remove_charged_pileup,
            "areas": self.areas and {"max_rapidity": self._get_max_rapidity()},
            "groomer": self.groomer and repr(self.groomer),
            "substructure": self.substructure
            and {
                "beta": float(self.substructure_beta),
                "R": self._get_radius(),
                "axes": self.substructure_axes,
                "groomed": self.groomer is not None and not self.ungroomed_substructure,
            },
            "labels": labelling and vars(labelling),
        }
        return {
            "definition": repr(self.definition),
            "constituents": self.constituents,
            "invalid": self.invalid,
            **{name: value for name, value in optional_settings.items() if value},
        }

    @property
    def has_tagging_columns(self) -> bool:
        """Whether jets have pt, eta, phi, mass and n_constituents as columns."""
        return self.groomer is not None or self.substructure

    def extend_read_options(self, options: ReadOptions) -> ReadOptions:
        if not self.remove_charged_pileup:
            return options
        return replace(options, columns=(*options.columns, *_VERTEX_COLUMNS))

    def build_other_collections(self, options: ReadOptions) -> dict[str, ReadOptions]:
        labelling = self._build_labelling()
        return {"label_candidates": labelling.build_read_options(options)} if labelling else {}

    def check_input(self, file: InputFile, options: ReadOptions, sample: Chunk) -> list[str]:
        if self.is_default_definition and sample.schema.collider == "lepton":
            raise SchemaError(
                f"{file} has e+e- collisions, and the default algorithm is for pp: "
                "specify -a, as in -a ee-annealing or -a durham"
            )
        if labelling := self._build_labelling():
            labelling.check_input(file, options)
        if self.remove_charged_pileup:
            try:
                read_file_schema(file, self.extend_read_options(options))
            except SchemaError as error:
                raise SchemaError(
                    f"{file}: remove_charged_pileup=True requires the per-particle columns "
                    f"{' and '.join(_VERTEX_COLUMNS)}"
                ) from error
        if self.pileup is None:
            return self._build_pileup_notices(sample.events.particles)
        if self.has_tagging_columns and not isinstance(self.pileup, ParticleWeighting):
            return [
                f"{type(self.pileup).__name__} corrects only the jets' momenta, "
                "not their constituents, groomed momenta or substructure"
            ]
        return []

    def select_particles(self, particles: ak.Array) -> ak.Array:
        """`particles` without the charged pile-up, if `remove_charged_pileup` is set."""
        if not self.remove_charged_pileup:
            return particles
        return particles[(particles["vertex"] == 0) | (particles["charge"] == 0)]

    def compute_columns(self, events: ak.Array, threads: int | None) -> OutputColumns:
        particles = self.select_particles(events.particles)
        result = cluster(
            particles, self.definition, pileup=self.pileup, threads=threads, invalid=self.invalid
        )
        event_columns = dict(result.get_event_columns())
        if self.pileup is not None:
            event_columns["rho"] = result.rho
        elif self.areas:
            event_columns["rho"] = estimate_background(
                particles, self._get_max_rapidity(), threads=threads, invalid=self.invalid
            )["rho"]

        final_jets: Any = result
        if self.groomer is not None:
            from jetanneal.substructure.grooming import groom_jets

            final_jets = groom_jets(result, self.groomer, threads=threads)
        jet_fields = self._compute_jet_fields(result, final_jets, threads)
        if labelling := self._build_labelling():
            jet_fields |= labelling.compute_columns(result, events.label_candidates, threads)
        # On a Momentum4D, the attributes tau2 and M2 would give the squared mass, not the fields.
        records = build_records(jet_fields, None if self.has_tagging_columns else RECORD_NAME)
        jet_lists = ListLayer(compute_offsets(count_items(result.jets)))
        columns = {"jets": ak.Array(jet_lists.wrap_content(records))}
        columns |= {name: fill_missing_values(values) for name, values in event_columns.items()}
        if self.constituents:
            columns["constituents"] = fill_missing_lists(final_jets.constituents)
        if self.invalid == "skip":
            columns["skipped"] = compute_missing_mask(result.jets)
        return columns

    def _compute_jet_fields(self, result: Result, final_jets: Any, threads: int | None) -> Columns:
        """The flat fields of the jets. `final_jets` are the groomed jets, or else `result`."""
        fields = result.flat.momenta._asdict()
        if self.has_tagging_columns:
            fields |= jet_columns.compute_polar_columns(result.flat.momenta)
            is_groomed = final_jets is not result
            batch = final_jets.retained.batch if is_groomed else result.build_constituent_batch()[0]
            fields["n_constituents"] = batch.particle_counts
        if result.areas is not None:
            fields["area"] = jet_columns.flatten_jet_values(result.areas)
        elif self.areas:
            from jetanneal.ghosts.areas import compute_areas

            areas = compute_areas(result, self._get_max_rapidity(), threads=threads)
            fields["area"] = jet_columns.flatten_jet_values(areas)
        if self.groomer is not None:
            fields |= jet_columns.compute_groomed_columns(final_jets)
        if self.substructure:
            fields |= jet_columns.compute_substructure_columns(
                result if self.ungroomed_substructure else final_jets,
                self.substructure_beta,
                self._get_radius(),
                self.substructure_axes,
                threads,
            )
        return fields

    def _build_pileup_notices(self, particles: ak.Array) -> list[str]:
        """A notice if the sample `particles` has a large rho, which no method corrects."""
        if self.definition.collider != "pp":
            return []
        grid = build_grid(_CENTRAL_RAPIDITY, DEFAULT_CELL_SIZE)
        # The median is 0 unless half of the cells are occupied.
        if 2 * count_items(particles).max(initial=0) < grid.row_count * grid.column_count:
            return []
        rho = estimate_batch_background(build_batch(particles, invalid="skip"), grid, 1).rho
        if not len(rho) or np.median(rho) < _LARGE_RHO:
            return []
        extent = "the neutral pile-up" if self.remove_charged_pileup else "the pile-up"
        return [
            f"rho is about {np.median(rho):.0f} GeV per unit area in the input, "
            f"and {extent} is not corrected: specify pileup="
        ]

    def _build_labelling(self) -> JetLabelling | None:
        return build_jet_labelling(self.label_collection, self.label_pdg_id, self.label_min_pt)

    def _get_max_rapidity(self) -> Any:
        return self.max_rapidity if self.pileup is None else self.pileup.max_rapidity

    def _get_radius(self) -> float:
        return float(getattr(self.definition, "R", _DEFAULT_RADIUS))
