"""The baselines: other `Guidance` than the policy, to compare it with."""
