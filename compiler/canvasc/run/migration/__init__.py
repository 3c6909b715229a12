"""This package lets runs that canvasc 0.1.0 stored be resumed on a package built since."""
