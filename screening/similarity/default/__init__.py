"""The default method, which docs/method.md gives as formulas."""
