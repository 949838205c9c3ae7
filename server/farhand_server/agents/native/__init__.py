"""The claude and codex programs as agents. They decide what to do, and the engine does it."""
