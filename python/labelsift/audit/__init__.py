"""Checking many studies: a manifest gives tasks, workers run them, and one summary lists them."""
