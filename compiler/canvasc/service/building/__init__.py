"""This package writes compiled packages to disk, and loses nothing of the user's."""
