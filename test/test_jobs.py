import importlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from clusters import local_cluster

from swarm.common import job_store
from swarm.common.errors import InputError
from swarm.common.jobs import run_jobs

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import this file


@dataclass(frozen=True)
class Draw:
    seed: int
    count: int = 2


def draw(job):
    return np.random.default_rng(job.seed).random(job.count).tolist()


def die_once(folder, job):
    marker = folder / f"{job}-{os.getpid()}"
    marker.touch()
    if job == 1 and len(list(folder.glob("1-*"))) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return job * job


DRAWS = [Draw(seed) for seed in range(7)]


@pytest.mark.parametrize("workers", [1, 2])
def test_results_come_in_order_with_progress(workers):
    seen = []
    results = run_jobs(draw, DRAWS, workers=workers, progress=lambda *counts: seen.append(counts))
    assert results == [draw(job) for job in DRAWS]
    assert seen == [(done, 7) for done in range(8)]


def test_a_killed_worker_costs_only_a_rerun_of_its_own_job(tmp_path):
    assert run_jobs(partial(die_once, tmp_path), range(4), workers=2) == [0, 1, 4, 9]
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == list("01123")


def test_a_job_that_always_kills_is_named():
    with pytest.raises(ChildProcessError, match="job 2 "):
        run_jobs(lambda job: job and os._exit(1), [0, 1], workers=2)


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_jobs(lambda job: 1 / job, [1, 0], workers=2)


ran, stop_at = [], []


def logged(job):
    if job.seed in stop_at:
        raise KeyboardInterrupt
    ran.append(job)
    return {"draw": np.array(draw(job)), "gap": float("inf")}


def test_a_restart_runs_only_what_is_missing_damaged_or_changed(tmp_path):
    ran[:], stop_at[:] = [], [3]
    resume = partial(run_jobs, logged, workers=1, folder=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        resume(DRAWS)
    stop_at.clear()
    assert resume(DRAWS) == [{"draw": draw(job), "gap": float("inf")} for job in DRAWS]
    assert ran == DRAWS
    next(tmp_path.iterdir()).write_text('{"format": 1, "res')
    resume([Draw(0, count=3), *reversed(DRAWS)])
    assert len(ran) == len(DRAWS) + 2


def test_functions_and_bound_arguments_do_not_share_results(tmp_path):
    functions = [partial(pow, 2), partial(pow, 3), partial(max, 2)]
    assert [run_jobs(function, [5], folder=tmp_path) for function in functions] == [
        [32],
        [243],
        [5],
    ]


def test_a_function_with_hidden_arguments_cannot_keep_results(tmp_path):
    def closure(job):
        return tmp_path.name * job

    for function in (closure, lambda job: job):
        with pytest.raises(TypeError, match="use a partial"):
            run_jobs(function, [1], folder=tmp_path)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


SLEEPERS = """
import os, pathlib, signal, time
from swarm.common.jobs import run_jobs
signal.signal(signal.SIGINT, signal.default_int_handler)
def sleep(_):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(100)
run_jobs(sleep, range(4), workers=2)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(tmp_path, ending):
    command = [sys.executable, "-c", SLEEPERS]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as parent:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        parent.send_signal(ending)
        parent.wait(60)
    wait_until(lambda: not any(alive(path.stem) for path in tmp_path.glob("*.pid")))


def test_a_cluster_gives_the_same_results_and_survives_a_killed_worker(tmp_path):
    with local_cluster() as cluster:
        there = partial(run_jobs, cluster=cluster.scheduler_address)
        assert there(draw, DRAWS) == [draw(job) for job in DRAWS]
        assert there(partial(die_once, tmp_path), range(3)) == [0, 1, 4]
        with pytest.raises(InputError, match=r"lacks some code.*absent_module"):
            there(importlib.import_module, ["absent_module"])
    assert len(list(tmp_path.glob("1-*"))) == 2


def test_a_bad_address_is_bad_input():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no Dask scheduler"):
        run_jobs(draw, DRAWS, cluster="nonsense://127.0.0.1:1")


def test_a_kept_result_serves_only_the_code_that_made_it(tmp_path, monkeypatch):
    job_store.JobStore(tmp_path, abs, [-1]).keep(0, 1)
    assert job_store.JobStore(tmp_path, abs, [-1]).load() == {0: 1}
    monkeypatch.setattr(job_store, "source_digest", lambda: "edited")
    assert job_store.JobStore(tmp_path, abs, [-1]).load() == {}
