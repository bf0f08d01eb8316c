"""What an aircraft's pilot holds in memory once it has started."""

import subprocess
import sys

START = """
import sys
from swarm.onboard.warmup import tick_times, warm_up
from swarm.pilot import model, policy
from swarm.ros import footprint

def mapped():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if "RssFile" in line)

with footprint.without_scipy():
    warm_up()
assert not [name for name in sys.modules if name.startswith("scipy.linalg")]
steering, before = policy.Policy(model.Model()), mapped()
footprint.shed()
tick_times(steering, ticks=10)
assert mapped() < 0.7 * before, (mapped(), before)
import scipy.linalg
"""


def test_the_pilot_flies_on_without_what_it_let_go_of():
    subprocess.run([sys.executable, "-c", START], check=True)
