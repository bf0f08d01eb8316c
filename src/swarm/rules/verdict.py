"""A monitor's summary in words, the same for the terminal and the report."""

from collections import Counter
from typing import Any

from swarm.common.words import counted, listed
from swarm.rules.monitor import failed
from swarm.rules.near_misses import offset_in_words

SHOWN = 10  # lines or names of one sort


def verdict(summary: dict[str, Any]) -> tuple[str, str]:
    """SAFE, FAILED or (where part of the flight was not observed) INCOMPLETE, and the grounds."""
    parts = [counted(summary["collisions"], "collision")]
    if near_misses := summary.get("near_misses"):
        parts.append(f"{near_misses} near miss{'es' * (near_misses > 1)}")
    if breaches := summary["downwash_breaches"]:
        parts.append(counted(breaches, "downwash violation"))
    if summary["arrived"] is None:
        parts.append(counted(summary["drones"], "drone"))
    else:
        parts.append(f"{summary['arrived']} of {summary['drones']} arrived")
    if summary["min_separation"] is not None:
        parts.append(f"closest {summary['min_separation']:.2f} m")
    if wrong := sum(encounter["compliant"] is False for encounter in summary["encounters"]):
        parts.append(f"{counted(wrong, 'encounter')} on the wrong side")
    if summary.get("unobserved"):
        parts.append("but part of the flight was not observed")
    word = "FAILED" if failed(summary) else "INCOMPLETE" if summary.get("unobserved") else "SAFE"
    return word, ", ".join(parts)


def passes(aircraft: list[dict[str, Any]]) -> list[str]:
    """A line on each of the other aircraft that came nearest."""
    return [
        f"{each['aircraft']} ({each['kind']}) came nearest to {each['drone']}, at "
        f"{each['time']:.1f} s: {offset_in_words(each['aside'], each['above'])}"
        for each in aircraft[:SHOWN]
    ]


def details(summary: dict[str, Any]) -> list[str]:
    """Lines on what went unseen, who did not arrive, the passing sides and the safeguards."""
    unobserved = summary.get("unobserved", ())
    lines = list(unobserved[:SHOWN])
    if len(unobserved) > SHOWN:
        lines.append(f"and {counted(len(unobserved) - SHOWN, 'more gap')}")
    unreachable = dict.fromkeys(summary.get("unreachable", ()))
    late = [name for name in summary["not_arrived"] if name not in unreachable]
    for label, names in (("did not arrive", late), ("no route to the goal", list(unreachable))):
        if names:
            lines.append(f"{label}: {listed(names, SHOWN)}")
    if waits := [f"{name} for {other}" for name, other in summary.get("blocked_by", {}).items()]:
        lines.append(f"waiting: {listed(waits, SHOWN)}")
    lines += passes(summary.get("other_aircraft", []))
    sides = Counter(encounter["compliant"] for encounter in summary["encounters"])
    lines.append(
        f"encounters: {sides[True]} lawful, {sides[False]} on the wrong side, "
        f"{sides[None]} with no side; ACR conflicts: {summary['acr_conflicts']}"
    )
    if flown := summary.get("formation"):
        lines.append(f"leader: {flown['leader_path']:.1f} m, planned by {flown['planner']}")
    if flown and "slot_error" in flown:
        lines.append(
            f"followers: {flown['follower_path']:.1f} m at {flown['follower_smoothness']:.1f} °/m, "
            f"{flown['slot_error']:.2f} m from their slots"
        )
    if acted := summary.get("interventions"):
        reasons = ", ".join(f"{why.replace('_', ' ')} {ticks}" for why, ticks in acted.items())
        lines.append(f"drone-ticks on which the pilot's safeguards acted: {reasons}")
    return lines
