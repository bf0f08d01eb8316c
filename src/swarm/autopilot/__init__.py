"""What flies on an aircraft besides the pilot: the fleet file, MAVLink, missions and failsafes."""
