"""The manual, as both the client and the engine read and search it."""
