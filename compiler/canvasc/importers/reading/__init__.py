"""Reads files that anybody may have written: YAML within limits, and oddly typed fields."""
