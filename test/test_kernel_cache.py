import fcntl
import os
import tempfile

import numba
import pytest

from swarm.common.kernel_cache import keep, locked


def double(x):
    return 2 * x


def loaded_from_disk(folder):
    """Run a fresh kernel, as a new process would."""
    kernel = numba.njit(double)
    keep(kernel, double, folder)
    assert kernel(21) == 42
    return bool(kernel.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_a_power_cut_left_empty_is_made_again(tmp_path, suffix):
    assert not loaded_from_disk(tmp_path)
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
    assert [loaded_from_disk(tmp_path) for _ in range(2)] == [False, True]


def test_a_folder_that_takes_no_files_costs_only_time(tmp_path):
    loaded_from_disk(tmp_path)
    inner = next(tmp_path.iterdir())
    inner.rename(tmp_path / "gone")
    inner.touch()
    assert not loaded_from_disk(tmp_path)


@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_without_a_home_the_temporary_folder_serves_if_it_is_private(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare, home = tmp_path / f"swarm-cache-{os.getuid()}", tmp_path / "home"
    spare.mkdir()
    spare.chmod(mode)
    home.touch()
    assert [loaded_from_disk(home / "cache") for _ in range(2)] == [False, mode == 0o700]


def test_the_lock_keeps_others_out_without_a_home(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "home").touch()
    with locked(tmp_path / "home" / "lock"):
        other = os.open(next(tmp_path.glob("*/lock")), os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.close(other)
