"""Fills a new canvas from an example, or from the files of another tool."""
