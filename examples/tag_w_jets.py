"""Tag boosted W jets against quark and gluon jets, from generation to ROC curves.

python tag_w_jets.py roc.png [events per process]
"""

import sys

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_curve

import jetanneal as ja

MIN_MASS, MAX_MASS = 65, 105
# The value of a jet outside the mass window. It fails every cut, so the efficiencies count it.
REJECTED = 1e9


def compute_discriminants(process, event_count):
    """For the two hardest jets of each event: values that are low for two-prong jets."""
    particles = ja.generate(process, event_count).particles
    result = ja.cluster(particles, ja.AntiKt(0.8, min_pt=400))
    groomed = ja.groom_jets(result, ja.SoftDrop(z_cut=0.1, beta=0, R=0.8))
    taus, correlators = ja.compute_n_subjettiness(result), ja.compute_energy_correlators(result)
    discriminants = {"tau21": taus.tau2 / taus.tau1, "D2": correlators.D2, "N2": correlators.N2}
    in_window = (groomed.jets.mass > MIN_MASS) & (groomed.jets.mass < MAX_MASS)
    return {
        name: ak.flatten(ak.fill_none(ak.mask(values, in_window), REJECTED)[:, :2]).to_numpy()
        for name, values in discriminants.items()
    }


output_path, event_count = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 2000
signal, background = (compute_discriminants(p, event_count) for p in ("boosted-w", "boosted-qcd"))

figure, ax = plt.subplots(layout="constrained")
for name in signal:
    values = np.concatenate([signal[name], background[name]])
    is_signal = np.arange(len(values)) < len(signal[name])
    mistag_rate, efficiency, thresholds = roc_curve(is_signal, -values)
    in_window = thresholds > -REJECTED
    ax.plot(efficiency[in_window], mistag_rate[in_window], label=name)
    rate = np.interp(0.5, efficiency, mistag_rate)
    print(f"{name}: {rate:.1%} of QCD jets pass at 50% W efficiency")

ax.set(xlabel="W efficiency", ylabel="QCD mistag rate", yscale="log")
ax.legend(title=f"soft-drop mass {MIN_MASS} to {MAX_MASS} GeV, and a cut on")
figure.savefig(output_path)
