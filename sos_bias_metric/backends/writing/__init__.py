"""Replies from a local model: by the stock `generate`, or by a loop that computes what prompts share only once."""
