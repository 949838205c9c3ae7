"""The fault campaign: `make chaos`. docs/faults.md says what it holds the engine to."""
