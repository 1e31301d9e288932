"""Memory on the wire."""

from proxy.features import Feature


class Recall(Feature):
    def embeddings_state(self) -> str:
        return "off"
