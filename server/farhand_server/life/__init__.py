"""The engine as a process: its lock, its log, its end, its upgrades and its user service."""
