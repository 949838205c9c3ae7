"""The user's accounts at other services. Until one is connected, only `book` is imported."""
