"""The stored catalog: tables, versions and indexes."""
