#!/bin/bash
# Runs the given command with ROS set up; with none, runs the drone that DRONE names.
set -e
# shellcheck source=/dev/null
source "/opt/ros/$ROS_DISTRO/setup.bash"
export AMENT_PREFIX_PATH="/opt/swarm:$AMENT_PREFIX_PATH"
if [ $# -gt 0 ]; then
    exec "$@"
fi
# The launch file imports swarm, which only this environment's Python finds.
exec python3 "$(command -v ros2)" launch swarm onboard.launch.py \
    "drone:=${DRONE:?set DRONE to a name in the fleet file}" "fleet:=${FLEET:-/etc/swarm/fleet.yaml}"
