"""Past exchanges, cited in a human turn."""

from proxy.features import Feature


class Capture(Feature):
    pass
