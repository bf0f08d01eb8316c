"""How far an aircraft flies beyond its planned stop when its pilot or its bridge dies."""

from vehicles.bench import Bench

TICK = 0.1
FAILURES = ("none", "pilot", "bridge", "both", "pilot, then bridge")
AIRCRAFT = (("ardupilot", 0.3), ("px4", 0.3), ("px4", 1.0))  # and their drag, in 1/s
SHARES = (0.1, 0.3, 0.6, 0.95, 2.0)  # of the time that it takes to reach top speed


def overrun(firmware, fleet, failure, share, drag=0.3):
    """The m beyond the planned stop, and the planned speed at the failure."""
    bench = Bench(firmware, fleet).take_off()
    bench.airframe.drag, limits = drag, bench.fleet.limits("a")
    top, accel = 0.95 * limits.max_speed, 0.8 * limits.max_accel
    x, speed, furthest = bench.airframe.pose()[0], 0.0, []

    def tick(wanted):
        nonlocal x, speed
        change = min(max(wanted - speed, -accel * TICK), accel * TICK)
        speed += change
        if bench.velocity:
            error = x - bench.airframe.pose()[0]
            bench.velocity = (speed + bench.fleet.safety.lag * change / TICK + 0.8 * error, 0, 0)
        bench.run(TICK)
        x += speed * TICK
        furthest.append(bench.airframe.pose()[0])

    for _ in range(round(share * top / accel / TICK)):
        tick(top)
    last_speed = speed
    if failure in ("pilot", "both", "pilot, then bridge"):
        bench.velocity = None
    for count in range(round(top / accel / TICK) + 50):
        if failure in ("bridge", "both") or (failure == "pilot, then bridge" and count == 2):
            bench.bridge = None
        tick(0.0)
    return max(furthest) - x, last_speed
