import subprocess
import sys

import pytest

from jetanneal.jobs.output_lock import lock_output

HOLD_LOCK = """
import sys, pathlib
from jetanneal.jobs.output_lock import lock_output
with lock_output(pathlib.Path(sys.argv[1])):
    print("locked", flush=True)
    sys.stdin.read()
"""


def test_lock_excludes_other_runs_until_its_holder_is_killed(tmp_path):
    path = tmp_path / "jets.parquet"
    command = [sys.executable, "-c", HOLD_LOCK, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"locked\n"
        for _ in range(2):
            with pytest.raises(FileExistsError, match="another run"), lock_output(path):
                pass
        holder.kill()
    with lock_output(path), lock_output(tmp_path / "other.parquet"):
        pass
    assert list(tmp_path.iterdir()) == []
