"""ROOT and Parquet files on an HTTP server that the tests run on the loopback interface."""

import base64
import sys
import traceback

import pytest

import jetanneal as ja
from jetanneal.io.input_files import find_input_files
from jetanneal.io.remote_files import remove_credentials
from jetanneal.io.tables import read_metadata
from tests.support.event_files import assert_same_particles, write_event_file
from tests.support.http_server import serve_file

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def shorten_requests(monkeypatch):
    monkeypatch.setattr("jetanneal.io.remote_files._RETRY_DELAYS", (0, 0))
    monkeypatch.setattr("jetanneal.io.input_files._REMOTE_BUFFER_BYTES", 2048)


@pytest.fixture(params=["events.parquet", "tree.root", "rntuple.root"])
def server(request, tmp_path):
    with serve_file(write_event_file(tmp_path, request.param)) as server:
        yield server


def add_credentials(url):
    return f"{url.replace('://', f'://user:{SECRET}@')}?token={SECRET}"


def assert_no_credentials(error):
    assert SECRET not in "".join(traceback.format_exception(error))
    while error is not None:
        assert SECRET not in repr(error)
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_url_gives_the_events_of_the_file(server, supports_ranges):
    server.supports_ranges = supports_ranges
    assert_same_particles(ja.read(server.url))


@pytest.mark.parametrize("failure", ["drop", "short", 503])
def test_retries_neither_repeat_nor_drop_events(server, failure):
    server.select_failure = lambda request_index: None if request_index % 2 else failure
    assert_same_particles(ja.read(server.url))


def test_permanent_failure_at_any_request_is_an_error_without_credentials(server):
    ja.read(server.url)
    for first_failure in range(server.request_count):
        server.request_count = 0
        server.select_failure = lambda index, first=first_failure: (
            "drop" if index >= first else None
        )
        with pytest.raises(OSError, match=f"^{server.url}: .* in 3 attempts") as caught:
            ja.read(add_credentials(server.url))
        assert_no_credentials(caught.value)


def test_stalled_server_raises_after_the_timeout(server):
    server.select_failure = lambda request_index: "stall"
    file = find_input_files(server.url)[0]
    with pytest.raises(OSError, match=r"within timeout=0\.05 seconds"):
        ja.read(type(file)(**vars(file) | {"timeout": 0.05}))


def test_client_errors_are_not_retried(server):
    server.select_failure = lambda request_index: 403
    with pytest.raises(OSError, match=r"status 403$") as caught:
        ja.read(add_credentials(server.url))
    assert server.request_count == 1
    assert_no_credentials(caught.value)
    with pytest.raises(FileNotFoundError, match=r"\.missing: no such file") as caught:
        ja.read(add_credentials(f"{server.url}.missing"))
    assert_no_credentials(caught.value)


def test_corrupt_remote_file_is_reported_without_credentials(server):
    server.data = server.data[:-300]
    with pytest.raises(ValueError, match=f"^{server.url}: truncated") as caught:
        ja.read(add_credentials(server.url))
    assert_no_credentials(caught.value)


def test_change_during_reading_is_an_error(server):
    server.select_failure = lambda request_index: setattr(server, "etag", '"2"')
    with pytest.raises(OSError, match="changed while it was being read"):
        ja.read(server.url)


def test_credentials_are_sent_but_not_recorded(server, run_command, tmp_path):
    output, url = tmp_path / "jets.parquet", add_credentials(server.url)
    run = run_command("cluster", url, url, "-a", "antikt", "-R", 0.4, "-o", output)
    assert run.code == 0, run.err
    assert server.authorizations == {
        f"Basic {base64.b64encode(f'user:{SECRET}'.encode()).decode()}"
    }
    assert read_metadata(output)["inputs"] == [server.url] * 2
    assert SECRET not in run.out + run.err + repr(find_input_files(url))
    assert SECRET.encode() not in output.read_bytes()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("s3://key:a/b+c@bucket/x.root", "s3://bucket/x.root"),
        ("https://u:p@q@example.org:8443/a@b/x?mail=a@b&sig=1#f", "https://example.org:8443/a@b/x"),
        ("https://example.org:8443/x?mail=a@b&sig=1", "https://example.org:8443/x"),
        ("root://token@example.org//store/x?authz=1", "root://example.org//store/x"),
    ],
)
def test_remove_credentials(url, expected):
    assert remove_credentials(url) == expected


def test_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(ImportError, match=r"^s3://bucket/x\.root: .* install s3fs") as caught:
        ja.read(f"s3://key:{SECRET}@bucket/x.root")
    assert_no_credentials(caught.value)
    with pytest.raises(ValueError, match="no driver for unknown://"):
        ja.read("unknown://x.root")


def test_other_formats_must_be_local(tmp_path):
    with (
        serve_file(write_event_file(tmp_path, "events.hepmc3")) as server,
        pytest.raises(ValueError, match="only ROOT and Parquet"),
    ):
        ja.read(server.url)
