"""What Killick remembers, and how it is found again."""
