"""What people have written for the agent: instruction files, skills and prompt files."""
