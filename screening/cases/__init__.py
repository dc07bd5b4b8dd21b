"""Cases: the pairs under review, each with a history that only grows, in a database beside the catalog.

A screening comes in through `lookup`, which loads SQLAlchemy only for a catalog that has cases. All else uses `store`.
"""
