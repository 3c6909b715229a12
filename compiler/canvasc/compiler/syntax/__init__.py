"""The small languages inside a canvas's strings: templates, conditions, schemas, REFs."""
