"""Labelled texts, the classifiers that are built on vectors or on a transformer, and training them."""
