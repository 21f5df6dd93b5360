import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def reference_data():
    """The directory of other people's event files and expected results."""
    directory = os.environ.get("JETANNEAL_REFERENCE_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("JETANNEAL_REFERENCE_DATA names no directory")
    return Path(directory)


@pytest.fixture
def run_command(capsys, monkeypatch):
    """Runs `jetanneal ARGUMENT...` in this process, and gives its exit code and output."""
    from jetanneal.cli.main import main

    def run_main(*arguments):
        monkeypatch.setattr("sys.argv", ["jetanneal", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=exit_info.value.code or 0, out=out, err=err)

    return run_main
