"""Views of a screening: the CSV and the pages."""
