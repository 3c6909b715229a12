"""These tests cover knowledge bases, the `retrieve` node and the tool `knowledge:NAME`."""
