"""Plumbing that every package uses: errors, files, compiled kernels and parallel jobs."""
