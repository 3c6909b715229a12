"""Has the functions that are copied into the helpers file of an imported app."""
