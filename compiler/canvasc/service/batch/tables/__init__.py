"""Reads CSV, TSV and Excel as the rows of a batch, and writes its results as CSV."""
