"""Train a jet tagger on the padded constituents that `jetanneal export` wrote, with labels.

python train_on_jets.py jets.h5
"""

import sys

import h5py
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

RING_EDGES = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, np.inf]

with h5py.File(sys.argv[1]) as file:
    mask, delta_r = file["mask"][:], file["constituent_delta_r"][:]
    pt_fractions = mask * np.exp(file["constituent_log_pt_fraction"][:])
    labels, event_numbers = file["label"][:] > 0, file["event"][:]

# Sums over the constituents do not depend on their order or on the padding.
ring_indices = np.digitize(delta_r, RING_EDGES) - 1
features = np.column_stack(
    [
        (values * (ring_indices == ring_index)).sum(axis=1)
        for ring_index in range(len(RING_EDGES) - 1)
        for values in (pt_fractions, mask)
    ]
)

# The jets of one event are correlated, so the split is by event.
test_mask = event_numbers % 3 == 0
model = ExtraTreesClassifier(min_samples_leaf=3, random_state=0)
model.fit(features[~test_mask], labels[~test_mask])
scores = model.predict_proba(features[test_mask])[:, 1]
print(f"AUC {roc_auc_score(labels[test_mask], scores):.3f} on {test_mask.sum():,} held-out jets")
