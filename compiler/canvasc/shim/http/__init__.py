"""These modules build, send and read the request of an `http` node."""
