"""Imports an app that was exported from Dify."""
