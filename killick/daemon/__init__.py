"""The daemon: its process, and the service that starts it."""
