"""Whole jobs built from the other parts: nightly, audit, duplicates, evaluate, verify."""
