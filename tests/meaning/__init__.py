"""These tests show what a canvas means, by running its code on both runtimes."""
