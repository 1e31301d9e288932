"""The ground floor: what every other package shares."""
