"""Runs many seeded jobs on local processes or a Dask cluster, and resumes where it stopped."""

import os
import pickle
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import loky

from swarm.common.errors import InputError
from swarm.common.job_store import JobStore

MAX_ATTEMPTS = 3  # for a job whose worker dies
CONNECT_TIMEOUT = 10  # s
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

J = TypeVar("J")
R = TypeVar("R")
Finished = Generator[tuple[int, R], None, None]  # a job's index and result, in any order


def run_jobs(
    function: Callable[[J], R],
    jobs: Sequence[J],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    folder: Path | None = None,
    key: Callable[[J], object] = lambda job: job,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[R]:
    """`[function(job) for job in jobs]`, where each job is picklable and holds its own seed.

    `workers` local processes share the work (one a core by default; a single one is this process),
    or else the Dask scheduler at the address `cluster` does. A job whose worker dies is run again.
    An exception in a job, or Ctrl-C, ends the local workers and is raised here.

    With `folder`, each result is kept there as it arrives and its job is skipped from then on.
    Results then come back as JSON data. A job is known by swarm's source, the function's name and
    `key(job)`, which is its content unless given. Put a digest of any file that it reads in it.

    `progress(done, total)` is called at the start and after each job.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers: must be at least 1, not {workers}")
    store = JobStore(folder, function, [key(job) for job in jobs]) if folder else None
    results: dict[int, R] = store.load() if store else {}
    pending = {index: job for index, job in enumerate(jobs) if index not in results}
    progress(len(results), len(jobs))
    with closing(_execute(function, pending, workers, cluster)) as finished:
        for index, result in finished:
            results[index] = store.keep(index, result) if store else result
            progress(len(results), len(jobs))
    return [results[index] for index in range(len(jobs))]


def _execute(
    function: Callable[[J], R], jobs: dict[int, J], workers: int | None, cluster: str | None
) -> Finished[R]:
    if cluster and jobs:
        return _on_cluster(function, jobs, cluster)
    workers = min(workers or loky.cpu_count(), len(jobs))
    if workers > 1:
        return _on_processes(function, jobs, workers)
    return ((index, function(job)) for index, job in jobs.items())


def _on_processes(function: Callable[[J], R], jobs: dict[int, J], workers: int) -> Finished[R]:
    """Each worker is a pool of its own, so that its death costs only the job that it held."""
    pools = [_new_pool() for _ in range(workers)]
    idle, waiting = list(range(workers)), deque(jobs)
    running: dict[Future[R], tuple[int, int]] = {}
    deaths: Counter[int] = Counter()
    try:
        while waiting or running:
            while waiting and idle:
                slot, index = idle.pop(), waiting.popleft()
                running[_submit(pools[slot], function, jobs[index])] = slot, index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, index = running.pop(future)
                idle.append(slot)
                if not isinstance(future.exception(), loky.process_executor.TerminatedWorkerError):
                    yield index, future.result()
                    continue
                deaths[index] += 1
                if deaths[index] == MAX_ATTEMPTS:
                    raise _worker_killed(index)
                pools[slot].shutdown(kill_workers=True)
                pools[slot] = _new_pool()
                waiting.appendleft(index)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _new_pool() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        1, initializer=_init_worker, initargs=[os.getpid()], env=ONE_THREAD
    )


def _submit(pool: loky.ProcessPoolExecutor, function: Callable[[J], R], job: J) -> Future[R]:
    """A worker that died while idle is reported like one that died at work."""
    resource_tracker.ensure_running()  # now, since starting it unblocks signals
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # a new worker inherits this
    try:
        return pool.submit(function, job)
    except loky.BrokenProcessPool as error:
        failed: Future[R] = Future()
        failed.set_exception(error)
        return failed
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _init_worker(parent: int) -> None:
    """Make this worker leave Ctrl-C to its parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _worker_killed(index: int) -> ChildProcessError:
    return ChildProcessError(f"job {index + 1} keeps killing its worker; is memory short?")


def _on_cluster(function: Callable[[J], R], jobs: dict[int, J], address: str) -> Finished[R]:
    """The scheduler itself gives the jobs of a dead worker to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("a cluster needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler there: {error}") from None
    with client:
        executor = client.get_executor(pure=False)
        indices = {
            executor.submit(pickle.loads, cloudpickle.dumps(_Call(function, job))): index
            for index, job in jobs.items()
        }
        for future in as_completed(indices):
            if future.cancelled():
                raise ConnectionError(f"{address}: the scheduler stopped or dropped the jobs")
            if isinstance(future.exception(), KilledWorker):
                raise _worker_killed(indices[future])
            if isinstance(future.exception(), ImportError):
                raise InputError(f"{address}: a worker lacks some code: {future.exception()}")
            yield indices[future], future.result()


@dataclass
class _Call:
    """Runs the job when unpickled, as a task. A Dask worker that cannot unpickle a task itself,
    say for want of this package, would restart for ever and report nothing."""

    function: Callable[[Any], Any]
    job: Any

    def __reduce__(self) -> tuple[Callable[[], Any], tuple[()]]:
        return partial(self.function, self.job), ()
