import numpy as np

from jetanneal.kernels.decorators import compile_kernel
from jetanneal.kernels.kinematics import compute_phi, compute_rapidity


@compile_kernel
def compute_angles(rows):
    angles = np.empty((len(rows), 2))
    for i, (px, py, pz, energy) in enumerate(rows):
        angles[i, 0], angles[i, 1] = (
            compute_rapidity((px, py, pz, energy)),
            compute_phi((px, py, pz, energy)),
        )
    return angles


def test_angles_equal_numpys_to_rounding():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100_000, 4)) * 10 ** rng.uniform(-3, 3, (100_000, 4))
    rows[:, 3] = np.linalg.norm(rows, axis=1) * 1.001
    px, py, pz, energy = (rows := rows * 10 ** rng.uniform(-100, 40, (100_000, 1))).T
    y, phi = compute_angles(rows).T
    np.testing.assert_allclose(y, np.log((energy + pz) / (energy - pz)) / 2, 1e-15, 5e-16)
    np.testing.assert_allclose(phi, np.arctan2(py, px), 1e-15)


def test_angles_on_the_axes():
    rows = np.array([[1, 0, 0, 1], [0, 1, 0, 1], [-1, 0, 0, 1], [0, 0, 0, 1], [0, 0, -2, 2]], float)
    expected = [[0, 0], [0, np.pi / 2], [0, np.pi], [0, 0], [-100_002, 0]]
    assert compute_angles(rows).tolist() == expected
