"""The directories and the environment in which work happens."""
