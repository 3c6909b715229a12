"""Turns the vendor, model and settings that a source names into a `modelConfig`."""
