"""The review gate: who reviews, and what their verdicts open."""
