"""Automations as the command line and the screen both read and spell them."""
