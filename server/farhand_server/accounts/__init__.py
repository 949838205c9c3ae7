"""The user's accounts at other services. With none, only `book` and `account` are imported."""
