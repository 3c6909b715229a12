"""The commands, on real folders."""
