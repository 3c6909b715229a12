"""`canvasc studio`: the server behind the editor. `page/` is built from `studio/`."""
