"""The way to an engine: the three roads, redialling and the outbox."""
