"""Team templates, and the lead that proposes an approach on a card."""
