"""The one kind of error that is shown to people as it is."""


class KillickError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""
