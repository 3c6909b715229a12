"""Every kind of node builds on these modules: the state, events, errors and the turn."""
