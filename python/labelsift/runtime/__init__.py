"""Threads, progress, memory, signals and atomic writes."""
