"""A Dask cluster of one worker, on loopback."""

import pytest


def local_cluster():
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
