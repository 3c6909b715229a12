"""Writes the Python and the prompts that go beside a canvas. `file.StepsFile` is the way in."""
