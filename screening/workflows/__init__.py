"""Whole jobs built from the other packages: nightly, audit, duplicates, evaluate, verify."""
