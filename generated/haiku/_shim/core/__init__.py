"""Every kind of node builds on these: the state, events, errors and the turn."""
