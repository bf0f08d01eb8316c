"""Flies a fleet file's whole onboard stack against emulated autopilots."""
