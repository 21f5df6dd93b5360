"""The low-level pyarrow and uproot attributes that the readers use, which upgrades may change."""

import pyarrow.parquet as pq
import pytest
import uproot

from tests.support.event_files import SIZES, write_event_file

# Each event also has a neutrino and an unstable particle.
RECORD_SIZES = [size + 2 for size in SIZES]
PX_LEAF_INDEX = 2


@pytest.fixture
def parquet_file(tmp_path):
    with pq.ParquetFile(write_event_file(tmp_path, "events.parquet")) as file:
        yield file


@pytest.fixture
def tree(tmp_path):
    with uproot.open(write_event_file(tmp_path, "tree.root")) as file:
        yield file["Events"]


@pytest.fixture
def ntuple(tmp_path):
    with uproot.open(write_event_file(tmp_path, "rntuple.root")) as file:
        yield file["Events"]


def test_pyarrow_batches_by_leaf_index(parquet_file):
    batch = next(parquet_file.reader.iter_batches(2, [0], [PX_LEAF_INDEX], use_threads=False))
    assert list(batch.to_pylist()[0]["particles"][0]) == ["px"]


def test_pyarrow_num_values(parquet_file):
    row_group = parquet_file.metadata.row_group(0)
    assert row_group.column(PX_LEAF_INDEX).num_values == sum(RECORD_SIZES[:3])


def test_uproot_file_end(tree, tmp_path):
    assert tree.file.fEND == (tmp_path / "tree.root").stat().st_size


def test_uproot_entry_offsets(tree):
    assert list(tree["part_px"].entry_offsets) == [0, 1, 4]


def test_uproot_total_bytes(tree):
    assert 0 <= tree["part_px"].member("fTotBytes") - 8 * sum(RECORD_SIZES) < 500


def test_uproot_interpretation(tree):
    assert isinstance(tree["event"].interpretation, uproot.AsDtype)
    assert tree["event"].interpretation.inner_shape == ()
    assert not isinstance(tree["part_px"].interpretation, uproot.AsDtype)


def test_uproot_all_fields(ntuple):
    fields = {field.path: field for field in ntuple.all_fields if field.path}
    assert fields["part_px"].array(entry_stop=0).ndim == 2
    assert fields["part_px"].typename == "std::vector<double>"
    assert fields["event"].array(entry_stop=0).ndim == 1


def test_uproot_cluster_summaries(ntuple):
    assert [cluster.num_first_entry for cluster in ntuple.cluster_summaries] == [0, 1]
