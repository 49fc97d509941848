"""Helpers that tests, and the benchmark, share."""
