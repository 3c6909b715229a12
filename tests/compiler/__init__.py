"""The compiler as a pure function: what it accepts, refuses and emits."""
