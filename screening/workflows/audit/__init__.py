"""The audit: how often generated pieces match a catalog, beside how often human-written ones do."""
