"""Sockets: the server, the relay and the connection to providers."""
