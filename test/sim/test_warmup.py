from swarm.common.compiled import is_missing
from swarm.sim import warmup


def test_the_parts_compile_the_kernels_that_stand_for_them():
    """Otherwise every run would start the workers again."""
    warmup.compile_missing(True, lambda done, total: None)
    reports = []
    warmup.compile_missing(True, lambda done, total: reports.append(done))
    assert not reports
    assert not is_missing(warmup.filter_commands)
