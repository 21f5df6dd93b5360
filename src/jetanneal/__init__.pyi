from .clustering import cluster as cluster
from .datasets import sample_events as sample_events
from .generation.events import Generated as Generated
from .generation.events import generate as generate
from .generation.events import generate_chunks as generate_chunks
from .generation.events import generate_samples as generate_samples
from .ghosts.areas import compute_areas as compute_areas
from .ghosts.association import associate_ghosts as associate_ghosts
from .io.file_schema import FileSchema as FileSchema
from .io.file_schema import InputWarning as InputWarning
from .io.reading import iterate as iterate
from .io.reading import iterate_events as iterate_events
from .io.reading import read as read
from .io.reading import read_events as read_events
from .io.reading import read_schema as read_schema
from .jets.annealing.cooling_path import CoolingPath as CoolingPath
from .jets.annealing.cooling_path import anneal as anneal
from .jets.annealing.definitions import Annealing as Annealing
from .jets.annealing.definitions import EEAnnealing as EEAnnealing
from .jets.base import Definition as Definition
from .jets.base import Result as Result
from .jets.cone.definitions import Cone as Cone
from .jets.cone.definitions import SISCone as SISCone
from .jets.matching import match as match
from .jets.recombination.definitions import AntiKt as AntiKt
from .jets.recombination.definitions import Cambridge as Cambridge
from .jets.recombination.definitions import CambridgeAachen as CambridgeAachen
from .jets.recombination.definitions import Durham as Durham
from .jets.recombination.definitions import EEGenKt as EEGenKt
from .jets.recombination.definitions import GenKt as GenKt
from .jets.recombination.definitions import Jade as Jade
from .jets.recombination.definitions import Kt as Kt
from .jets.recombination.definitions import Valencia as Valencia
from .jets.recombination.definitions import VariableR as VariableR
from .jobs.cluster_files import cluster_files as cluster_files
from .jobs.export import export_jets as export_jets
from .jobs.padding import pad_constituents as pad_constituents
from .pileup.annealing_filter import AnnealingFilter as AnnealingFilter
from .pileup.area_median import AreaMedian as AreaMedian
from .pileup.background_estimation import estimate_background as estimate_background
from .pileup.base import compute_pileup_weights as compute_pileup_weights
from .pileup.constituent_subtraction import ConstituentSubtraction as ConstituentSubtraction
from .pileup.soft_killer import SoftKiller as SoftKiller
from .substructure.energy_correlators import (
    compute_energy_correlators as compute_energy_correlators,
)
from .substructure.grooming import Pruning as Pruning
from .substructure.grooming import SoftDrop as SoftDrop
from .substructure.grooming import Trimming as Trimming
from .substructure.grooming import groom_jets as groom_jets
from .substructure.lund_plane import compute_lund_plane as compute_lund_plane
from .substructure.n_subjettiness import compute_n_subjettiness as compute_n_subjettiness
from .variables.event_shapes import event_shapes as event_shapes
from .variables.four_jet import four_jet_variables as four_jet_variables

__version__: str
