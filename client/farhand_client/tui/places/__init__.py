"""The full-screen places. `visit` is the way in."""
