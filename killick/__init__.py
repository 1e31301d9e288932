"""What every package shares: types, token counts, project identity, SQLite and settings."""
