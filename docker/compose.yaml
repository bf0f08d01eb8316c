# One drone. Its settings come from drone.env: docker compose --env-file drone.env up
name: swarm
services:
  drone:
    image: ${IMAGE:-swarm:latest}
    pull_policy: never            # a public image of the same name is a stranger's
    environment:
      DRONE: ${DRONE:?set DRONE to a name in the fleet file}
    network_mode: host            # for the radio's broadcasts; the ROS graph stays on loopback
    devices:
      - ${AUTOPILOT:-/dev/serial0}:${AUTOPILOT:-/dev/serial0}
    volumes:
      - {type: bind, source: /etc/swarm, target: /etc/swarm, read_only: true}
      - {type: volume, source: flights, target: /var/lib/swarm}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    stop_grace_period: 15s        # to close the bag
    logging: {driver: local, options: {max-size: 10m, max-file: "3"}}
volumes:
  flights:
