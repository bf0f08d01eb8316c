"""Brakes a drone whose radio is down, since its neighbors assume that a silent drone brakes."""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context, Intent, Reason, stop
from swarm.world.records import NOTICE, TICK, Array, Phase, record

# When the radio was last down, and when the pilot began; NaN until the first tick.
LINK = record("lost began")


class LinkFailsafe:
    """A drone flies only while its broadcasts come back, and once it must have heard everyone."""

    def __init__(self, count: int) -> None:
        self.state = np.full(count, np.nan, LINK)

    def __call__(self, context: Context, intent: Intent) -> None:
        """Stop each drone that may not fly."""
        _stop_deaf(context, intent, self.state)

    def restart(self) -> None:
        """Listen anew, as after a step of the clock."""
        self.state["lost"] = np.nan


@kernel
def _stop_deaf(context: Context, intent: Intent, state: Array) -> None:
    now, settings, own, echoes = context.now, context.settings, context.own, context.traffic.echoes
    for i in range(len(state)):
        link = state[i]
        link.began = now if math.isnan(link.began) else link.began
        if now - echoes[i] > settings.delay + NOTICE - TICK + 1e-6:
            link.lost = now + TICK
        elif math.isnan(link.lost):
            link.lost = now
        exempt = own[i].phase == Phase.UNYIELDING or intent.reasons[i] > Reason.NO_LINK  # stopped
        if now < link.lost + settings.listen - 1e-6 and not exempt:
            starting = 0 <= now - link.began < settings.delay + NOTICE  # too soon to be a fault
            stop(intent, i, Reason.NONE if starting else Reason.NO_LINK)
