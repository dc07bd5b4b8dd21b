"""Screens melodies against a large catalog for copying."""

__version__ = "0.1.0"
