"""Project knowledge on the wire."""

from proxy.features import Feature


class Knowledge(Feature):
    pass
