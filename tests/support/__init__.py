"""These modules are shared by the tests: canvas builders, runners and loopback servers."""
