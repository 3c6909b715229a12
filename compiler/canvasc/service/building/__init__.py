"""Writing compiled packages to disk, without losing anything of the user's."""
