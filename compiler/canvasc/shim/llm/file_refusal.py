"""The error by which a model's call tells its fallbacks that another model may do."""

from ..core.errors import Unusable


class FileNotTaken(Unusable):
    """The request has a file of a kind that the model's provider does not take."""
