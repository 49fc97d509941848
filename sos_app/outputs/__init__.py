"""Summaries as terminal text, a model-card section or an HTML report."""
