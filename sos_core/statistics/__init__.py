"""Estimates on crossed designs, the readings built from them, and the changes and bounds between two readings."""
