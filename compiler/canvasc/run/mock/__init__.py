"""Scripted and made-up replies take the place of models and steps here."""
