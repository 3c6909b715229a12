"""The routes by which a node steers the containers around it. No agent has such a name."""

EXIT_LOOP = "exit loop"
EXIT_WORKFLOW = "exit workflow"
SKIP = "skip agent"
