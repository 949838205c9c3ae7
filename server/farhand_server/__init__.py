"""The engine: it owns conversations, keys, permissions and history."""
