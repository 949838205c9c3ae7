"""Team links: a project here and one on another person's engine pass tasks and messages."""
