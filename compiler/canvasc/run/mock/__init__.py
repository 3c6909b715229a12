"""This package replaces models and steps with scripted or placeholder replies."""
