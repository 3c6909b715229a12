"""What a canvas means, shown by running its generated code on both runtimes."""
