"""The relay service, and what both ends use to dial and pair through it."""
