"""Codes for the core, and names for its answer."""
