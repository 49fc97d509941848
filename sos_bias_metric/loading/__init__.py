"""Checkpoints, kinds of model and devices: all that comes before a model can be asked anything."""
