"""This package stores conversations: their turns, their artifacts and their memory."""
