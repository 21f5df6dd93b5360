import pytest
from matplotlib.figure import Figure


@pytest.fixture
def saved_figures(monkeypatch):
    """The figures that are saved during the test, by file name without the suffix."""
    figures = {}
    savefig = Figure.savefig

    def record_figure(figure, path, **options):
        figures[path.stem] = figure
        savefig(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", record_figure)
    return figures
