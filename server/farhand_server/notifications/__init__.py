"""Word that something needs a person: what is kept, and how it reaches a desktop or a phone."""
