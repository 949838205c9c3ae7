"""Turns pages, documents and pictures into what a model can take, in a process of its own."""
