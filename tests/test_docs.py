"""The code of the manual and the examples runs, and every link resolves."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import awkward as ak
import matplotlib.pyplot as plt
import pytest
import uproot

import jetanneal as ja
from jetanneal.datasets import SAMPLE_FILE

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@EACH_PAGE
def test_the_code_of_a_page_runs(page, run_command):
    assert run_command("convert", SAMPLE_FILE, "--events", 5, "-o", "events.hepmc3").code == 0
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    Path("page.py").write_text("\n".join(blocks), "utf-8")
    runpy.run_path("page.py", run_name="__main__")


@EACH_PAGE
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link


def test_api_page_is_generated_from_the_current_docstrings():
    page = runpy.run_path(str(ROOT / "docs/generate_api.py"))["build_page"]()
    assert page == (ROOT / "docs/api.md").read_text("utf-8"), "run `make docs`"


def test_public_names_import_no_optional_library():
    code = "import sys, jetanneal as ja; [getattr(ja, n) for n in ja.__all__]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib", "uproot", "dask", "pythia8mc"} & set(modules)


def test_the_demo_prints_jets_gap_and_rate(run_command):
    hardest = ja.cluster(ja.sample_events()[0], ja.Annealing()).jets.pt[0]
    printed = run_command("demo", "--pileup").out
    assert all(
        text in printed for text in (f"{hardest:.3f}", "largest gap", "events/s", "AnnealingFilter")
    )


def test_the_example_compares_two_algorithms_on_a_root_file(monkeypatch, capsys):
    events = ja.sample_events()[:20]
    polar = ak.zip({name: getattr(events, name) for name in ("pt", "eta", "phi", "mass")})
    with uproot.recreate("events.root") as file:
        file.mktree("Events", {"PFCands": polar.type.content}).extend({"PFCands": polar})
    monkeypatch.setattr("sys.argv", ["example", "events.root", "picture.png"])
    runpy.run_path(str(ROOT / "examples/compare_on_root.py"))
    expected = ak.mean(ak.num(ja.cluster(events, ja.AntiKt(0.7, min_pt=20)).jets))
    assert f"anti-kt: {expected:.2f} jets per event" in capsys.readouterr().out
    assert plt.imread("picture.png").shape[:2] == (800, 1100)
