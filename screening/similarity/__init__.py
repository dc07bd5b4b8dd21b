"""Representations, costs, kernels, matching, alignment and rarity: arrays in, arrays out."""
