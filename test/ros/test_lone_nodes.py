"""Single nodes, driven by hand through the documented topics."""

import math
from functools import partial

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from graph import among
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from swarm.messages.fleet import Description, encode_description
from swarm.ros.node import latched
from swarm.ros.plan import Process


def odometry(stamp, name, x, y, yaw=0.0, speed=0.0):
    message = Odometry(child_frame_id=name)
    message.header.stamp, message.header.frame_id = stamp, "map"
    pose = message.pose.pose
    pose.position.x, pose.position.y, pose.position.z = float(x), float(y), 10.0
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    message.twist.twist.linear.x = float(speed)
    return message


def goal(frame, x, y):
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    return message


def latest(outsider, name):
    heard = outsider.heard["/diagnostics"]
    return next((s for m in reversed(heard) for s in m.status if s.name == name), None)


def test_a_lone_pilot(tmp_path):
    with among([Process("pilot", {"max_speed": 8}, ("solo",))], tmp_path) as outsider:
        node, commands = outsider.node, outsider.heard["/solo/cmd_vel"]
        outsider.listen(TwistStamped, "/solo/cmd_vel")
        outsider.listen(DiagnosticArray, "/diagnostics")
        own = node.create_publisher(Odometry, "/solo/odom", qos_profile_sensor_data)
        traffic = node.create_publisher(Odometry, "/traffic", 10)
        goals = node.create_publisher(PoseStamped, "/solo/goal", qos_profile_sensor_data)
        charts = node.create_publisher(OccupancyGrid, "/solo/map", 1)

        def feed(*more):
            own.publish(odometry(node.get_clock().now().to_msg(), "base_link", 0, 0))
            for publisher, message in more:
                publisher.publish(message)

        def says(part, words):
            return (status := latest(outsider, f"solo: {part}")) and words in status.message

        chart = OccupancyGrid()
        chart.header.frame_id = "laser"
        wrong = partial(feed, (goals, goal("base_link", 0, 80)), (charts, chart))
        outsider.until(
            lambda: commands and says("goal", "base_link") and says("map", "laser"), wrong
        )
        assert all(m.twist.linear.x == m.twist.linear.y == 0 for m in commands)

        outsider.until(
            lambda: commands[-1].twist.linear.y > 0.4, partial(feed, (goals, goal("map", 0, 80)))
        )
        outsider.until(
            lambda: commands[-1].twist.linear.x < -0.4, partial(feed, (goals, goal("map", -80, 0)))
        )

        stamp = node.get_clock().now().to_msg()
        junk = [
            (traffic, odometry(stamp, *track)) for track in (("nan", math.nan, 0), ("mute", 0, 90))
        ]
        outsider.until(
            lambda: says("traffic", "mute") and says("traffic", "dropped"), partial(feed, *junk)
        )
        clear = node.create_client(Trigger, "/solo/clear_silent")
        outsider.until(clear.service_is_ready, feed)
        reply = clear.call_async(Trigger.Request())
        outsider.until(reply.done, feed)
        assert reply.result().message == "cleared mute"

        outsider.until(lambda: says("odometry", "stale") and commands[-1].twist.linear.x == 0)
        speeds = [math.hypot(m.twist.linear.x, m.twist.linear.y) for m in commands]
        assert all(speed <= 8 + 1e-9 for speed in speeds)
        assert all(m.twist.linear.z == 0 and m.header.frame_id == "map" for m in commands)


def test_a_drone_flown_on_the_wrong_side_by_a_script(tmp_path):
    from builtin_interfaces.msg import Time

    with among([Process("monitor")], tmp_path) as outsider:
        for kind, topic in (
            (DiagnosticArray, "/violations"),
            (DiagnosticArray, "/diagnostics"),
            (MarkerArray, "/markers"),
        ):
            outsider.listen(kind, topic)
        traffic = outsider.node.create_publisher(Odometry, "/traffic", qos_profile_sensor_data)
        ticks = iter(range(10**6))

        def send(x):
            tick = next(ticks)
            stamp = Time(sec=100 + tick // 10, nanosec=tick % 10 * 10**8)
            traffic.publish(odometry(stamp, "lawful", x, 0, 0, 10))
            traffic.publish(odometry(stamp, "rogue", -x, -5, math.pi, 10))

        def drawn():
            return {m.ns for array in outsider.heard["/markers"] for m in array.markers}

        outsider.until(lambda: {"regions", "trails", "names"} <= drawn(), partial(send, -12))
        way, found = iter(range(-12, 10**6)), outsider.heard["/violations"]
        outsider.until(lambda: len(found) >= 2, lambda: send(next(way)))
        events = [{pair.key: pair.value for pair in m.status[0].values} for m in found]
        assert [event["kind"] for event in events] == ["acr_conflict", "wrong_side"]
        assert all(set(event["drones"].split(",")) == {"lawful", "rogue"} for event in events)
        assert "head_on" in found[1].status[0].message
        outsider.until(
            lambda: (s := latest(outsider, "monitor: rules")) and "wrong side: 1" in s.message
        )


def test_a_lost_message_never_stops_the_simulators_clock(tmp_path):
    (scenario := tmp_path / "one.yaml").write_text("drones: [{name: a, start: [0,0], goal: [9,0]}]")
    with among([Process("simulator", {"scenario": str(scenario)})], tmp_path) as outsider:
        node, heard = outsider.node, outsider.heard["/a/odom"]
        outsider.listen(Odometry, "/a/odom")
        node.create_publisher(DiagnosticArray, "/a/decision", latched())  # as a pilot does
        ready = encode_description(0, Description("a", extras={"ready": "true"}))
        node.create_publisher(DiagnosticArray, "/fleet", latched()).publish(ready)

        def sent(tick):
            return sum(message.header.stamp.nanosec == tick * 10**8 for message in heard)

        outsider.until(lambda: sent(1) >= 2)  # unanswered, so it is sent again
        assert not sent(2)
        readers = node.get_subscriptions_info_by_topic("/a/cmd_vel")
        assert ReliabilityPolicy.RELIABLE in [reader.qos_profile.reliability for reader in readers]
        answer, commands = TwistStamped(), node.create_publisher(TwistStamped, "/a/cmd_vel", 1)
        answer.header.stamp = heard[-1].header.stamp
        outsider.until(lambda: sent(2), partial(commands.publish, answer))


def test_a_lone_pilot_under_nav2_in_a_motion_capture_lab(tmp_path):
    ideal = dict.fromkeys(("position_error", "tracking_error", "lag", "reaction"), 0.0)
    lab = {"frame": "world", "odometry_twist": "world", "enable_stamped_cmd_vel": False}
    with among([Process("pilot", ideal | lab, ("cf",))], tmp_path) as outsider:
        node, commands = outsider.node, outsider.heard["/cf/cmd_vel"]
        outsider.listen(TwistStamped, "/cf/cmd_vel")
        outsider.listen(Odometry, "/traffic")
        own = node.create_publisher(Odometry, "/cf/odom", 10)
        stream = node.create_publisher(Twist, "/cf/cmd_vel_in", 10)
        paths = node.create_publisher(Path, "/cf/path", 10)

        def feed(*more):  # it faces north, and drifts east
            message = odometry(node.get_clock().now().to_msg(), "cf", 0, 0, math.pi / 2, 0.5)
            message.header.frame_id = "world"
            for publisher, each in ((own, message), *more):
                publisher.publish(each)

        def flies(x, y):
            linear = commands and commands[-1].twist.linear
            return linear and (linear.x, linear.y) == pytest.approx((x, y), abs=0.01)

        ahead = Twist()
        ahead.linear.x, ahead.angular.z = 2.0, 0.25
        outsider.until(lambda: flies(0, 2), partial(feed, (stream, ahead)))
        assert (commands[-1].header.frame_id, commands[-1].twist.angular.z) == ("world", 0.25)
        assert outsider.heard["/traffic"][0].twist.twist.linear.y == pytest.approx(-0.5, abs=0.3)
        outsider.until(lambda: flies(0, 0), feed)
        path = Path(poses=[goal("world", -80, 0), goal("world", -80, 80)])
        outsider.until(lambda: commands[-1].twist.linear.x < -0.01, partial(feed, (paths, path)))
