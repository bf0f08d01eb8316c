"""Every command and example of the manual is run, or is listed in unrun.py with the reason."""

import os
import shutil
from unittest import mock

import pytest
from manual.pages import PAGES, ROOT, Step, steps
from manual.reader import Reader

from swarm.migration import MODELS

ADVICE = """
If the page is wrong, correct it. Otherwise, in test/manual:
  props.py      has the files that a page takes its reader to have, and a value for each PLACEHOLDER
                (an example that begins with `# NAME.yaml` or `.py` is saved under that name);
  shortcuts.py  cuts a long command down;
  unrun.py      lists, with the reason, what a test cannot run."""

_said = set()


@pytest.fixture
def reader(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, FLEET="field"), mock.patch.dict(MODELS):
        yield Reader(_said)


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CHANGELOG.md"])
def test_a_page_can_be_followed(reader, page):
    found, faults, lacking = steps(page), [], None
    for example in (step.text for step in found if step.kind in ("yaml", "python")):
        reader.save(example)
    for step in found:
        try:
            reader.follow(step)
        except pytest.skip.Exception as skipped:
            lacking = skipped
            break
        except Exception as error:
            faults.append(f"{page}:{step.line}: {step.text.splitlines()[0]}\n  {error!r}")
    if faults:
        pytest.fail("\n".join([*faults, ADVICE]).replace("\\n", "\n  "), pytrace=False)
    if lacking:
        raise lacking


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("command", "swarm simulate headon", "no command simulate"),
        ("command", "swarm sim", "scenario"),
        ("command", "swarm sim headon --pilot straight", "exit status 1"),
        ("command", "swarm key new.key && swarm analyze never_recorded", "exit status 2"),
        ("inline", "swarm sim --modle", "--modle"),
        ("inline", "swarm eval headon+bad-lnik", "no condition"),
        ("command", "frobnicate --all", "neither run nor listed"),
        ("command", "cp config/fleets/lab.yaml /etc/swarm", "neither run nor listed"),
        ("inline", "make dmeo", "no dmeo"),
        ("inline", "pip install '.[trian]'", "no trian"),
        ("inline", "python test/benchmarks/absent.py", "no test/benchmarks/absent.py"),
        ("inline", "ros2 launch swarm ground.launch.py seed:=1", "no seed"),
        ("inline", "ros2 run swarm pilot --ros-args -p raduis:=1", "no raduis"),
        ("yaml", "link: {los: 0.3}\n", "los"),
        ("python", "from swarm.sim import absent", "absent"),
    ],
)
def test_a_mistake_in_a_page_is_found(reader, kind, text, cause):
    with pytest.raises(Exception, match=cause):
        reader.follow(Step(1, kind, text))


def test_commands_are_found_in_blocks_text_tables_and_comments(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "Run `swarm check a`, not `lost peer`.\n\n"
        "```console\n$ swarm sim b  # or: make c\nits output\n```\n\n"
        "| To | `swarm order ...` |\n|---|---|\n| `stop` | `hold d` |\n"
    )
    assert [(step.line, step.text) for step in steps(page)] == [
        (1, "swarm check a"),
        (4, "swarm sim b  # or: make c"),
        (4, "make c"),
        (8, "swarm order ..."),
        (10, "swarm order hold d"),
    ]
