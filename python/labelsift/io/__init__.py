"""Readers: a file goes in, a :class:`~labelsift.model._study.Study` comes out."""
