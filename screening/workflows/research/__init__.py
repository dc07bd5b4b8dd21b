"""The musicologist's tools: finding a phrase, explaining a pair, and exhibits."""
