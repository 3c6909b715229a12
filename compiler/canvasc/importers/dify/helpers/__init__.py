"""These functions are copied into the helpers file of an imported app."""
