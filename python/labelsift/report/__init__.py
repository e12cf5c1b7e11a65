"""Findings go in, and sentences, figures and files come out."""
