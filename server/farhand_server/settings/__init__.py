"""Settings: TOML, for the machine and for each project."""
