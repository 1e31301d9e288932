"""The model APIs."""
