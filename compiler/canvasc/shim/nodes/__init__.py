"""These are the agents for nodes other than models, on either target."""
