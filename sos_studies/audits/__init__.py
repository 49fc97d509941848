"""Auditing a toxicity classifier for each group."""
