"""PyPI fastjet, configured from jetanneal definitions: the reference for tests and benchmarks."""

import awkward as ak
import fastjet
import numpy as np

import jetanneal as ja
from tests.support.events import convert_to_rows
from tests.support.fastjet_reference import run_reference

SCHEMES = {
    "E": fastjet.E_scheme,
    "pt": fastjet.pt_scheme,
    "pt2": fastjet.pt2_scheme,
    "Et": fastjet.Et_scheme,
}
RADIUS_ALGORITHMS = {
    ja.AntiKt: fastjet.antikt_algorithm,
    ja.Kt: fastjet.kt_algorithm,
    ja.CambridgeAachen: fastjet.cambridge_algorithm,
}
GENKT_ALGORITHMS = {ja.GenKt: fastjet.genkt_algorithm, ja.EEGenKt: fastjet.ee_genkt_algorithm}
PLUGIN_TASKS = {"Valencia": "valencia", "VariableR": "variable_r", "SISCone": "siscone"}


def build_fastjet_definition(definition):
    algorithm = type(definition)
    if algorithm is ja.Durham:
        fastjet_definition = fastjet.JetDefinition0Param(fastjet.ee_kt_algorithm)
    elif algorithm in GENKT_ALGORITHMS:
        fastjet_definition = fastjet.JetDefinition(
            GENKT_ALGORITHMS[algorithm], definition.R, float(definition.p)
        )
    else:
        fastjet_definition = fastjet.JetDefinition(RADIUS_ALGORITHMS[algorithm], definition.R)
    wta_scheme = fastjet.WTA_pt_scheme if definition.collider == "pp" else fastjet.WTA_modp_scheme
    fastjet_definition.set_recombination_scheme(SCHEMES.get(definition.recombination, wta_scheme))
    return fastjet_definition


def run_fastjet(events, definition):
    """Jets, and the indices of their constituents, both in FastJet's order."""
    sequence = fastjet.ClusterSequence(events, build_fastjet_definition(definition))
    if definition.n_jets is not None:
        n_jets = definition.n_jets
        return sequence.exclusive_jets(n_jets), sequence.exclusive_jets_constituent_index(n_jets)
    return sequence.inclusive_jets(definition.min_pt), sequence.constituent_index(definition.min_pt)


def find_differing_events(events, definition):
    """The indices of events whose constituents differ from FastJet's, or momenta by over 1e-9 E.

    If any jet counts differ, only those events are returned.
    """
    result = ja.cluster(events, definition, threads=1)
    jets, constituent_indices = run_fastjet(events, definition)
    particle_counts = ak.to_numpy(ak.num(events))
    starts = np.cumsum(particle_counts) - particle_counts
    particle_event_indices = np.repeat(np.arange(len(particle_counts)), particle_counts)
    jet_counts = ak.to_numpy(ak.num(result.jets))
    mismatch_mask = jet_counts != ak.to_numpy(ak.num(jets))
    if mismatch_mask.any():
        return np.flatnonzero(mismatch_mask)

    # Each FastJet jet is matched to the jetanneal jet that has its first constituent.
    labels = ak.to_numpy(ak.flatten(result.labels))
    constituent_indices = ak.flatten(constituent_indices + starts)
    matched_labels = labels[ak.to_numpy(constituent_indices[:, 0])]
    expected_labels = np.full(len(labels), -1)
    expected_labels[ak.to_numpy(ak.flatten(constituent_indices))] = np.repeat(
        matched_labels, ak.num(constituent_indices)
    )
    mismatch_mask[particle_event_indices[labels != expected_labels]] = True

    jet_event_indices = np.repeat(np.arange(len(particle_counts)), jet_counts)
    matched_jet_indices = (np.cumsum(jet_counts) - jet_counts)[jet_event_indices] + matched_labels
    for name in ("px", "py", "pz", "E"):
        error = ak.flatten(result.jets[name])[matched_jet_indices] - ak.flatten(jets[name])
        mismatch_mask[jet_event_indices[ak.to_numpy(abs(error) > 1e-9 * ak.flatten(jets.E))]] = True
    return np.flatnonzero(mismatch_mask)


def run_plugin(rows, definition, as_labels=False):
    """`run_reference` of the C++ plugin for `definition`: jet momenta, or particle labels."""
    task = PLUGIN_TASKS[type(definition).__name__] + ("_labels" if as_labels else "")
    return run_reference(task, rows, **vars(definition))


def find_differing_plugin_events(events, definition):
    """The indices of events whose labels differ from those of the C++ plugin for `definition`."""
    rows = split_into_rows(events)
    expected, _ = run_plugin(rows, definition, as_labels=True)
    labels = ak.to_numpy(ak.flatten(ja.cluster(events, definition, threads=1).labels))
    event_indices = np.repeat(np.arange(len(rows)), ak.num(events))
    return np.unique(event_indices[labels != np.concatenate(expected).ravel()])


def split_into_rows(events):
    """An (n, 4) array for each event."""
    ends = np.cumsum(ak.to_numpy(ak.num(events)))
    return np.split(convert_to_rows(ak.flatten(events)), ends[:-1])
