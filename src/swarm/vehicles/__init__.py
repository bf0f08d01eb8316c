"""The interface to an aircraft, the watchdog above it, and the back ends behind it."""
