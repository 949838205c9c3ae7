"""Conversations: their journals, turns and questions."""
