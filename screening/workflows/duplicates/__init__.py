"""Duplicates: screens a catalog against itself, and groups the versions of each song."""
