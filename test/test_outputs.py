import pytest

from swarm.common.errors import InputError
from swarm.common.outputs import refuse_overwriting, replacing


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_link_and_its_privacy(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_outputs_are_refused_before_any_work(tmp_path):
    source, fresh = tmp_path / "input", tmp_path / "new" / "out"
    source.touch()
    for outputs, cause in (
        ([tmp_path / "new" / ".." / "input"], "already uses"),
        ([fresh, fresh], "already uses"),
        ([tmp_path], "is a folder"),
        ([source / "out"], "cannot be written"),
    ):
        with pytest.raises(InputError, match=cause):
            refuse_overwriting(outputs, [source])
    refuse_overwriting([fresh, None], [source, None])
    assert list(tmp_path.iterdir()) == [source]
