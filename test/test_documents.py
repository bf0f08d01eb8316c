import math

import pytest

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.world.scenario import Scenario

CLEAN = """\
traffic_side: left  # café
vehicle:
  max_accel: .inf
drones:
  - {name: "no", start: [-10, 0], goal: [1000, 0.5]}
"""


def parse(content):
    return documents.parse(content, Scenario, "f.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\u00a0").encode(),
        CLEAN.replace("-10", "\u221210").replace('"no"', "\u201cno\u201d"),
        CLEAN.replace('"no"', "no"),
        CLEAN.replace("-10", "-010").replace("1000", "1e3").replace("0.5", ".5"),
        CLEAN.replace(".inf", ".Inf").replace("left", "Left"),
        CLEAN.replace("max_accel: .inf", "<<: {max_accel: .inf}"),
        "---\nobstacles:\n" + CLEAN,
        CLEAN.replace("vehicle:", "vehicle: !!map").replace("drones:", "drones: !!seq"),
        CLEAN + "bounds: !!null\nobstacles: !!null ''\n",
        CLEAN.replace(".inf", "!!float .inf").replace("1000", "!!int 1000"),
        CLEAN.replace("max_accel: .inf", "!!merge <<: {max_accel: !!float '.inf'}"),
        CLEAN.replace("max_accel: .inf", "<<: {&key max_accel: 1}\n  *key : .inf"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(content):
    read = parse(content)
    assert read.model_dump() == parse(CLEAN).model_dump()
    assert (read.names, read.drones[0].start) == (["no"], (-10, 0))
    assert read.vehicle.max_accel == math.inf


BOMB = "a0: &a0 [1, 1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 99)}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "f.yaml:1: expected lines of 'key: value'"),
        ("- 1", "f.yaml:1: expected lines of 'key: value'"),
        (CLEAN.replace("  max", "\tmax"), "f.yaml:3: .*spaces, not tabs"),
        (f"```yaml\n{CLEAN}```", "f.yaml:1: .*Markdown fence"),
        (CLEAN + "vehicle: {}", "f.yaml:6: 'vehicle' is given twice"),
        (CLEAN.replace("0.5]}", "0.5]"), "bracket opened on line 5"),
        (f"{CLEAN}---\n{CLEAN}", "f.yaml:6: a second document"),
        (CLEAN.encode("cp1252"), "f.yaml:1: not UTF-8"),
        (CLEAN + "\x01", "not text"),
        (CLEAN.replace(".inf", "2,5"), "f.yaml:3: vehicle.max_accel: .*not '2,5'"),
        ("a: !!python/name:math.pi", "f.yaml:1: remove the tag"),
        ("a: !!map [1]", "f.yaml:1: remove the tag"),
        ("a: &a [1]\n*a : 2", "f.yaml:2: a key must be plain text"),
        ("&a seed: 1\n*a : 2", "f.yaml:2: 'seed' is given twice"),
        ("vehicle: {&r radius: 1}\nobstacles: [{*r : 1, center: x}]", "f.yaml:2: obstacles"),
        ("[1]: 2", "f.yaml:1: a key must be plain text"),
        pytest.param("a: " + "[" * 100_000, "f.yaml:1: .*nest", id="deep"),
        pytest.param(BOMB, "more than 2,000,000 values", id="aliases"),
    ],
)
def test_a_refusal_names_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        parse(content)


def test_files_that_cannot_be_read(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(documents.MAX_BYTES + 1)
    for name, cause in (("huge", "limit of 16 MB"), ("absent", "No such file"), ("", "directory")):
        with pytest.raises(InputError, match=cause):
            documents.load(tmp_path / name, Scenario)
