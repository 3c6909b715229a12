"""Assembles the canvas of an import. `builder.CanvasBuilder` is the way in."""
