"""Fault campaigns: random scripts, flown through the whole onboard stack and judged."""
