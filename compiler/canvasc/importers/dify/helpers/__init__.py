"""Has the functions that are copied into the steps file of an imported app."""
