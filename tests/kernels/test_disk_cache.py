"""The kernel cache, in subprocesses that import a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jetanneal as ja
from jetanneal.kernels.disk_cache import find_import_closure

KERNEL_SOURCE = """
from jetanneal.probe_constant import VALUE
from jetanneal.kernels.decorators import compile_kernel, dispatch_method

@dispatch_method
def get_factor(settings): ...

@compile_kernel
def compute_value(settings):
    return VALUE * get_factor(settings)
"""
SETTINGS_SOURCE = """
from typing import NamedTuple

class Settings(NamedTuple):
    unused: float
    def get_factor(self):
        return {factor}
"""
SCRIPT = """
from jetanneal.probe_kernel import compute_value
from jetanneal.probe_settings import Settings
print(compute_value(Settings(0.0)), sum(compute_value.stats.cache_hits.values()))
"""


def run_python(code, cwd=None, **variables):
    command, environment = [sys.executable, "-B", "-c", code], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)


@pytest.fixture
def run_probe(tmp_path):
    """Writes a kernel's dependencies, runs it, and returns its value and its cache hit count."""
    package = tmp_path / "jetanneal"
    shutil.copytree(Path(ja.__file__).parent, package)
    (package / "probe_kernel.py").write_text(KERNEL_SOURCE)

    def run_kernel(value=1, factor=1, **variables):
        (package / "probe_constant.py").write_text(f"VALUE = {value}\n")
        (package / "probe_settings.py").write_text(SETTINGS_SOURCE.format(factor=factor))
        variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        process = run_python(SCRIPT, tmp_path, **variables)
        assert process.returncode == 0, process.stderr
        return tuple(map(int, process.stdout.split()))

    return run_kernel


def test_only_edits_to_dependencies_recompile(run_probe, tmp_path):
    assert run_probe() == (1, 0)
    with (tmp_path / "jetanneal/classify/kmeans.py").open("a") as file:
        file.write("# edited\n")
    assert run_probe() == (1, 1)
    assert run_probe(value=2) == (2, 0)
    assert run_probe(value=2, factor=3) == (6, 0)


def test_annealing_depends_on_kernels_and_not_on_classifiers():
    closure = find_import_closure(ja.Annealing.__module__)
    assert {"jetanneal.kernels.simd_types", "jetanneal.kernels.math_float32"} <= closure
    assert not [name for name in closure if name.startswith("jetanneal.classify")]


def test_corrupt_entry_is_recompiled_and_replaced(run_probe, tmp_path):
    run_probe()
    (path,) = (tmp_path / "cache").glob("*/*")
    for content in (b"", path.read_bytes()[:-100]):
        path.write_bytes(content)
        assert run_probe() == (1, 0)
    assert run_probe() == (1, 1)


def test_each_cpu_type_has_a_directory_and_unused_ones_are_removed(run_probe, tmp_path):
    unused_path = tmp_path / "cache/kernels-0123456789abcdef/package/kernel.nbi"
    foreign_path = tmp_path / "cache/other-package/kernel.nbi"
    for path in (unused_path, foreign_path):
        path.parent.mkdir(parents=True)
        path.touch()
        os.utime(path, (0, 0))
    assert run_probe() == (1, 0)
    assert run_probe(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == (1, 0)
    assert len(list((tmp_path / "cache").glob("kernels-*"))) == 2
    assert (unused_path.exists(), foreign_path.exists()) == (False, True)


def test_unwritable_cache_directory_is_no_error(run_probe, tmp_path):
    assert run_probe(NUMBA_CACHE_DIR=str(tmp_path / "jetanneal/probe_kernel.py/cache")) == (1, 0)


def test_cached_kernels_give_the_same_jets_without_loading_the_compiler():
    code = (
        "import sys, jetanneal as ja;"
        "jets = ja.cluster(ja.sample_events()[0], ja.AntiKt(0.4)).jets;"
        "print('numba.typed.typeddict' in sys.modules, jets.E.to_list())"
    )
    expected = ja.cluster(ja.sample_events()[0], ja.AntiKt(0.4)).jets.E
    assert run_python(code).stdout.strip() == f"False {expected.to_list()}"


def test_disabled_compiler_raises_an_error_that_names_the_variable():
    process = run_python("import jetanneal; jetanneal.AntiKt", NUMBA_DISABLE_JIT="1")
    assert "unset NUMBA_DISABLE_JIT" in process.stderr.splitlines()[-1]
