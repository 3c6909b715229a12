"""The HTTP servers, which are thin layers over the service."""
