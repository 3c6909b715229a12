"""The emitter turns the IR into the text of a package. It decides layout only."""
