"""This package reads a file's bytes, and returns a `Canvas` of nodes and edges.

`json_text` decodes and parses the JSON. `reader` validates it against the models in
`document`, and builds the classes in `model`. Problems go into a report, and as much of
the canvas as can be read is returned, so that one run finds them all.
"""
