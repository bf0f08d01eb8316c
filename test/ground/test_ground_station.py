"""The ground station's HTTP interface, its guards and its alerts, without a browser."""

import io
import socket
import time

import pytest
from rehearsals import fleet_of, parked
from stations import LiveRehearsal

from swarm.common.errors import InputError
from swarm.dispatch.fleet_client import FleetClient
from swarm.ground import alerts
from swarm.ground.app import MAX_DELAY, create_app
from swarm.ground.frame import Problem
from swarm.ground.simulation_feed import SimulationFeed
from swarm.ground.station import Station
from swarm.messages import protocol
from swarm.messages.aircraft import encode_tracks
from swarm.messages.motion import encode_odometry
from swarm.messages.status import Level, Status, encode_statuses
from swarm.onboard.orders import upload
from swarm.sim.rehearsal.transport import RehearsalTransport
from swarm.world.missions.plan import MissionPlan
from swarm.world.other_aircraft import UNKNOWN_HEIGHT, AircraftTrack

TOKEN = {"Authorization": "Bearer t0ken"}


@pytest.fixture
def live():
    """It flies only when a test says so."""
    yield (paused := LiveRehearsal(fleet_of()))
    paused.ended.set()


@pytest.fixture
def web(live):
    station = Station.of_fleet("f", "rehearsal", FleetClient(live.flight.fleet, live))
    return create_app(station, "t0ken").test_client()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Authorization": "Bearer wröng"}, 403),
        (TOKEN | {"Origin": "http://elsewhere.test"}, 403),
        (TOKEN | {"Origin": "http://localhost:3000"}, 403),
        (TOKEN | {"Origin": "null"}, 403),
        (TOKEN | {"Host": "elsewhere.test", "Origin": "http://elsewhere.test"}, 400),
        (TOKEN | {"Host": "localhost.elsewhere.test"}, 400),
        (TOKEN | {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 202),  # a tunnel
        (TOKEN, 202),
    ],
)
def test_orders_need_the_token_and_this_site(web, headers, status):
    reply = web.post("/orders", data={"verb": "takeoff", "drones": "all"}, headers=headers)
    assert reply.status_code == status
    assert len(web.get("/state").json["orders"]) == (status == 202)


def test_a_mission_that_another_program_uploads_has_a_route():
    flight, points = parked(), [(k % 50, k // 10, 6 + k / 77) for k in range(400)]
    transport = RehearsalTransport(flight)
    station = Station.of_fleet("f", "rehearsal", FleetClient(flight.fleet, transport))
    plan = MissionPlan.through(points)
    parts = upload("a", plan)
    for order in [parts[0], *parts]:
        assert not station.route("a", plan.checksum)
        transport.send(protocol.encode(transport.now(), order))
        station.state()
    assert len(parts) > 1
    assert [tuple(at[:2]) for at in station.route("a", plan.checksum)][-400:] == [
        point[:2] for point in points
    ]


def test_the_page_holds_no_token_and_no_other_site_reads_or_frames_it(web):
    page = web.get("/")
    assert "t0ken" not in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert web.get("/state", headers={"Host": "elsewhere.test"}).status_code == 400


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({}, "verb: input should be a valid string"),
        ({"verb": "land"}, "name the drones"),
        ({"verb": "land", "drones": "z"}, "no drone 'z'"),
        ({"verb": "goto", "drones": "a", "to": ["1", "nan"]}, "to: input should be"),
        ({"verb": "goto", "drones": "a", "to": ["1"]}, "at least 2 items"),
        ({"verb": "mission", "drones": "a", "file": "../../m.yaml"}, "m.yaml:"),
        ({"verb": "mission", "drones": "a", "file": ".."}, "_"),
    ],
)
def test_an_order_that_makes_no_sense_is_not_sent(web, form, cause):
    upload = {"file": (io.BytesIO(b"mission: 3"), form["file"])} if "file" in form else {}
    reply = web.post("/orders", data=form | upload, headers=TOKEN)
    assert reply.status_code == 400 and cause in reply.json["error"]
    assert "/" not in reply.json["error"] and web.get("/state").json["orders"] == []


def test_of_orders_that_were_held_up_only_a_hold_is_sent(web):
    form = {"drones": "all", "seen": time.monotonic() - MAX_DELAY - 1}
    for verb, status in (("takeoff", 400), ("hold", 202)):
        assert web.post("/orders", data=form | {"verb": verb}, headers=TOKEN).status_code == status


def test_a_silent_drone_looks_stopped_within_a_second_and_keeps_its_last_state(web, live):
    before = web.get("/state").json["drones"][1]
    live.flight.medium.down.add("b")
    for tick in range(1, 40):
        live.flight.run(0.1)
        heard, silent = web.get("/state").json["drones"]
        assert not heard["stale"] and (silent["stale"] or tick < 9)
    assert [silent[key] for key in ("x", "battery")] == pytest.approx(
        [40, before["battery"]], abs=1
    )
    assert (silent["stage"], silent["link"]) == ("not heard", "4 s ago")


def test_faults_and_violations_become_alerts_with_remedies(web, live):
    for rig in live.flight.rigs.values():
        rig.emulator.conditions.battery = 12
    live.flight.run(3)
    collision = Status("collision", Level.ERROR, "a and b collided", {}, "a,b")
    live.flight.ground.tap("/violations", encode_statuses(live.now(), [collision]))
    state = web.get("/state").json
    shown = [(each["name"], each["sources"], each["remedy"]) for each in state["alerts"]]
    assert shown[0] == ("collision", "", "")
    assert ("low battery", "a, b", "change the battery") in shown
    assert all(drone["alarm"] for drone in state["drones"])


def test_another_aircraft_is_flown_on_then_looks_stopped_then_goes(web, live):
    heli = AircraftTrack("A1B2C3", "crewed", 0, (0, 900, 0), (40, 0, 0), UNKNOWN_HEIGHT, "HELI")
    live.flight.ground.tap("/aircraft", encode_tracks(live.now(), 0, [heli]))
    seen = []
    for seconds in (1, 3, 17):
        live.flight.run(seconds)
        seen += [
            [m[k] for k in ("name", "x", "z", "stale")] for m in web.get("/state").json["marks"]
        ]
    assert seen == [["HELI", 40, None, False], ["HELI", 160, None, True]]


def test_a_flicker_is_one_alert_and_history_never_hides_a_present_one():
    log, lasting = alerts.AlertLog(), Problem(Level.WARN, "lasting", "a")
    for tick in range(10):
        shown = log.update([Problem(Level.ERROR, "flicker", "a")] * (tick % 2), 1 + tick)
    assert [(each.since, each.cleared) for each in shown] == [(2, None)]
    for tick in range(11, 200):
        shown = log.update([lasting, Problem(Level.ERROR, f"brief {tick}", "b")], tick)
    assert [each.name for each in shown[:3]] == ["brief 199", "lasting", "brief 198"]
    assert len(shown) == alerts.MAX_ALERTS and shown[1].since == 11


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(live):
    with live.page() as served:
        assert served.link.startswith("http://127.0.0.1:") and len(served.token) > 20
        with pytest.raises(InputError, match=f"--port: {served.port} is in use"):
            live.page(served.port).__enter__()
        with socket.socket() as other:  # which could not be bound beside 0.0.0.0
            other.bind(("127.0.0.2", served.port))


def simulated(*batches):
    """Drone a of a simulation, on one frame for each batch of messages."""
    feed = SimulationFeed(fleet_of().roster(), iter(batches).__next__)
    return [feed.frame().drones[0] for _ in batches]


def test_a_simulation_that_has_yet_to_start_has_lost_no_drone():
    truths = [[("/truth", encode_odometry(1, name, (0, 0, 9, 0, 0, 0, 0)))] for name in "ba"]
    shown = [(drone.stage, drone.stale) for drone in simulated([], *truths)]
    assert shown == [("starting", False), ("not heard", True), ("flying", False)]


def test_a_simulated_drone_is_shown_with_the_goal_that_it_has_now():
    said = [Status("a: goal", 0, "", {"goal": goal}, "a") for goal in ((3.0, -4.5, 9.0), None)]
    shown = simulated(*([("/diagnostics", encode_statuses(1, [each]))] for each in said))
    assert [drone.goal for drone in shown] == [[3, -4.5, 9], None]
