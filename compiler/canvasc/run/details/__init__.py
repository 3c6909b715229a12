"""Records what a person needs to debug a run, beyond what resuming it needs."""
