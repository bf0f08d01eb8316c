"""Pilots to compare the policy with."""
