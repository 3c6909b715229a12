"""From boxes and arrows to the order in which nodes run."""
