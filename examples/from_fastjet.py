"""A FastJet script moved over: python from_fastjet.py EVENTS

It prints each event's large jets with their two kt subjets. The comments are the FastJet lines,
which ran inside a loop over events and jets.
"""

import sys

import awkward as ak

import jetanneal as ja

particles = ja.read(sys.argv[1])

# sequence = ClusterSequence(particles, JetDefinition(antikt_algorithm, 1.0))
# jets = sorted_by_pt(sequence.inclusive_jets(20.0))
large = ja.cluster(particles, ja.AntiKt(1.0, min_pt=20.0))

# inner = ClusterSequence(jet.constituents(), JetDefinition(kt_algorithm, 1.5))
# subjets = sorted_by_pt(inner.exclusive_jets_up_to(2))
inner = ja.cluster(large.constituents, ja.Kt(1.5, n_jets=2))

table = ak.zip(
    {
        "event": ak.local_index(large.jets, axis=0),
        "pt": large.jets.pt,  # jet.pt()
        "rapidity": large.jets.rapidity,  # jet.rap()
        "mass": large.jets.mass,  # jet.m()
        "particles": ak.num(large.constituents, axis=2),  # len(jet.constituents())
        "subjet_pt": inner.jets.pt[:, :, 0],  # subjets[0].pt()
        "sqrt_d12": inner.history.d_merge(1) ** 0.5,  # sqrt(inner.exclusive_dmerge(1))
    }
)
print(*(f"{name:>10}" for name in table.fields))
for jet in ak.flatten(table).tolist():
    print(*(f"{value:10.6g}" for value in jet.values()))
