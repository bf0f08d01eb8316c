"""An emulated autopilot and airframe, for rehearsals and tests."""
