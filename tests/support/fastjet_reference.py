"""C++ FastJet and fjcontrib, from the `fastjet` wheel, as an oracle and a peer. Needs g++."""

import ctypes
import functools
import hashlib
import importlib.util
import os
import subprocess
from pathlib import Path

import numpy as np
import platformdirs

MOMENTUM = ("px", "py", "pz", "E")
# task: (parameters, output columns). For a substructure task, each "event" is one jet.
# one_pass selects the axes: 0 is kt, 1 is one-pass kt, and 2 is winner-takes-all kt.
TASKS = {
    "active_area": (("p", "R", "max_rapidity", "ghost_area", "min_pt"), (*MOMENTUM, "area")),
    "grid_median": (("max_rapidity", "cell_size"), ("rho", "sigma", "rho_m")),
    "area_median": (("R", "max_rapidity", "min_pt"), MOMENTUM),
    "soft_killer": (("max_rapidity", "cell_size"), MOMENTUM),
    "constituent_subtraction": (("max_rapidity", "max_distance", "alpha"), MOMENTUM),
    "soft_drop": (("z_cut", "beta", "R"), (*MOMENTUM, "zg", "rg")),
    "trimming": (("subjet_radius", "min_pt_fraction"), MOMENTUM),
    "pruning": (("z_cut", "radius_factor"), MOMENTUM),
    "n_subjettiness": (("beta", "R", "one_pass"), ("tau1", "tau2", "tau3", "tau4")),
    "energy_correlators": (("beta",), ("C2", "D2", "N2", "M2")),
    "lund_plane": ((), ("delta_r", "kt", "z", "mass", "psi")),
    "valencia": (("R", "beta", "gamma", "n_jets"), MOMENTUM),
    "variable_r": (("rho", "min_radius", "max_radius", "min_pt"), MOMENTUM),
    "siscone": (("R", "overlap", "min_pt"), MOMENTUM),
}
TASKS |= {
    f"{task}_labels": (TASKS[task][0], ("label",)) for task in ("valencia", "variable_r", "siscone")
}
SOURCE_PATH = Path(__file__).with_suffix(".cpp")
LIBRARIES = (
    "fastjetcontribfragile",
    "fastjetplugins",
    "fastjettools",
    "fastjet",
    "siscone",
    "siscone_spherical",
)


@functools.cache
def load_library() -> ctypes.CDLL:
    wheel_directory = Path(importlib.util.find_spec("fastjet").origin).parent
    library_directory = next(wheel_directory.glob("lib*/libfastjet.so")).parent
    digest = hashlib.sha256(SOURCE_PATH.read_bytes() + bytes(library_directory)).hexdigest()
    cache_directory = platformdirs.user_cache_path("jetanneal-tests", ensure_exists=True)
    output_path = cache_directory / f"fastjet-reference-{digest[:16]}.so"
    if not output_path.exists():
        temporary_path = output_path.with_suffix(f".{os.getpid()}")
        command = ["g++", "-O2", "-std=c++20", "-shared", "-fPIC", SOURCE_PATH]
        command += [f"-I{wheel_directory / 'include'}", f"-L{library_directory}"]
        command += [f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,{library_directory}"]
        command += [*(f"-l{name}" for name in LIBRARIES), "-o", temporary_path]
        subprocess.run(command, check=True)
        temporary_path.replace(output_path)
    library = ctypes.CDLL(str(output_path))
    library.run_task.restype = ctypes.c_double
    library.get_output.restype = ctypes.POINTER(ctypes.c_double)
    return library


def run_reference(
    task: str, events: list[np.ndarray], **parameters: float
) -> tuple[list[np.ndarray], float]:
    """Run `task` on `events`, each an (n, 4) array of px, py, pz, E.

    Returns:
        One array for each event, with the columns that `TASKS` lists, and the CPU seconds.
    """
    parameter_names, columns = TASKS[task]
    arguments = np.array([parameters[name] for name in parameter_names], np.float64)
    momenta = np.ascontiguousarray(np.concatenate(events), np.float64)
    offsets = np.cumsum([0, *map(len, events)])
    output_offsets = np.zeros_like(offsets)
    library = load_library()
    seconds = library.run_task(
        task.encode(),
        arguments.ctypes,
        momenta.ctypes,
        offsets.ctypes,
        ctypes.c_long(len(events)),
        output_offsets.ctypes,
    )
    if seconds < 0:
        raise RuntimeError(f"FastJet raised an error in task={task!r} with {parameters}")
    output = np.array(library.get_output()[: output_offsets[-1]])
    return [
        rows.reshape(-1, len(columns)) for rows in np.split(output, output_offsets[1:-1])
    ], seconds
