"""The service layer and the public API, called from Python."""
