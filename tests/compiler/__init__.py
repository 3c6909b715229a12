"""These tests check what the compiler accepts, rejects and emits, as a pure function."""
