"""The studio's HTTP routes, in a module for each part of the page."""
