"""Finds stretches of one piece's texture in another's. docs/arrangements.md describes the method."""
