"""Reference implementations that recompute the whole distance matrix at each step."""

import numpy as np

import jetanneal as ja

POWERS = {ja.AntiKt: -1, ja.CambridgeAachen: 0, ja.Kt: 1}


def compute_distances(rows, definition):
    """The matrix d_ij, with d_iB on its diagonal."""
    px, py, pz, energy = rows.T
    pt = np.hypot(px, py)
    if isinstance(definition, ja.VariableR):
        d = compute_delta_r_squared(rows) / np.maximum.outer(pt, pt) ** 2
        radius = np.clip(definition.rho / pt, definition.min_radius, definition.max_radius)
        weight = (radius / pt) ** 2
    elif definition.collider == "pp":
        weight = (pt**2) ** POWERS.get(type(definition), getattr(definition, "p", None))
        d = np.minimum.outer(weight, weight) * compute_delta_r_squared(rows) / definition.R**2
    elif isinstance(definition, ja.Valencia):
        weight = energy ** (2 * definition.beta)
        d = 2 * np.minimum.outer(weight, weight) * compute_one_minus_cosine(rows) / definition.R**2
        weight = weight * (pt / np.hypot(pt, pz)) ** (2 * definition.gamma)
    elif isinstance(definition, ja.EEGenKt):
        weight, radius = energy ** (2 * definition.p), definition.R
        divisor = 1 - np.cos(radius) if radius <= np.pi else 3 + np.cos(radius)
        d = np.minimum.outer(weight, weight) * compute_one_minus_cosine(rows) / divisor
    else:
        weight = np.inf
        factor = {
            ja.Durham: np.minimum.outer(energy, energy) ** 2,
            ja.Jade: np.outer(energy, energy),
            ja.Cambridge: 1.0,
        }[type(definition)]
        d = 2 * factor * compute_one_minus_cosine(rows)
    np.fill_diagonal(d, weight)
    return d


def compute_delta_r_squared(rows):
    y, phi = np.arctanh(rows[:, 2] / rows[:, 3]), np.arctan2(rows[:, 1], rows[:, 0])
    dphi = (phi[:, None] - phi + np.pi) % (2 * np.pi) - np.pi
    return (y[:, None] - y) ** 2 + dphi**2


def compute_one_minus_cosine(rows):
    directions = rows[:, :3] / np.linalg.norm(rows[:, :3], axis=1, keepdims=True)
    return np.sum((directions[:, None] - directions) ** 2, axis=-1) / 2


def cluster_naively(rows, definition):
    """The set of jets, each a frozenset of particle indices."""
    n_jets, d_cut, y_cut = (
        getattr(definition, name, None) for name in ("n_jets", "d_cut", "y_cut")
    )
    is_cambridge = isinstance(definition, ja.Cambridge)
    if y_cut is not None:
        d_cut = y_cut * rows[:, 3].sum() ** 2
    pseudojets, final_jets = [frozenset([i]) for i in range(len(rows))], []
    while len(pseudojets) > (n_jets or 0):
        momenta = np.array([rows[list(members)].sum(axis=0) for members in pseudojets])
        d = compute_distances(momenta, definition)
        i, j = np.unravel_index(d.argmin(), d.shape)
        if is_cambridge and min(momenta[[i, j], 3]) ** 2 * d[i, j] >= d_cut:
            i = j = i if momenta[i, 3] < momenta[j, 3] else j
        elif d_cut is not None and not is_cambridge and d[i, j] > d_cut:
            break
        if i == j:
            final_jets.append(pseudojets.pop(i))
        else:
            pseudojets[i] |= pseudojets[j]
            del pseudojets[j]
    if is_cambridge or (n_jets is None and d_cut is None):
        return set(final_jets)
    return set(pseudojets)


def convert_labels_to_sets(labels):
    """One event's `labels` in the form that `cluster_naively` returns."""
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == jet).tolist()) for jet in set(labels) - {-1}}


def assert_each_step_has_min_distance(rows, definition):
    """Each step has the minimum distance and records it, however ties are broken."""
    tree = ja.cluster(rows, definition).history.tree
    active_momenta = dict(enumerate(rows))
    for node, step in enumerate(tree.tolist(), start=len(rows)):
        d, find_row = (
            compute_distances(np.array([*active_momenta.values()]), definition),
            list(active_momenta).index,
        )
        parent1, parent2 = step["parent1"], step["parent2"]
        step_distance = d[find_row(parent1), find_row(parent1 if parent2 < 0 else parent2)]
        np.testing.assert_allclose([step_distance, step["d"]], d.min(), rtol=1e-9, atol=1e-20)
        momentum = active_momenta.pop(parent1)
        if parent2 >= 0:
            active_momenta[node] = momentum + active_momenta.pop(parent2)
    assert not active_momenta
