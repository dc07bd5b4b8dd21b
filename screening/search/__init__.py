"""Screening queries against a catalog: prefilter, exact stage and significance."""
