"""Model APIs: one module per wire format, and where keys come from."""
