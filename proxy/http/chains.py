"""The Responses API's WebSocket mode, in which a request holds only what is new.

A request names the previous response, and the provider supplies all that came before. So that
the pipeline can see and edit whole histories, Killick keeps two **chains**: the history as the
client knows it, and as the provider was sent it. Both die with the connection, as the provider's
own does, and a client that reconnects starts again from its whole history.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from killick_core import jsonish
from proxy.dialects import RESPONSES

_PREVIOUS = "previous_response_id"


@dataclass(frozen=True)
class Chain:
    response: str  # the id by which it is continued
    items: tuple[bytes, ...]


@dataclass(frozen=True)
class Frame:
    """A client's event, split into unparsed fields and the items of its input."""

    fields: dict[str, bytes]
    items: tuple[bytes, ...]

    @classmethod
    def of(cls, raw: bytes) -> "Frame":
        """Raises ValueError."""
        fields = jsonish.split_object(raw)
        given = fields.get("input", b"null")
        if given.startswith(b'"'):
            return cls(fields, (jsonish.write(RESPONSES.user_item(jsonish.read(given))),))
        return cls(fields, () if given == b"null" else tuple(jsonish.split_array(given)))

    def field(self, name: str) -> Any:
        return jsonish.read(self.fields.get(name, b"null"))

    @property
    def previous(self) -> str:
        return jsonish.string(self.field(_PREVIOUS))

    def whole(self, chain: Chain) -> "Frame":
        """With the history that it continues in place of the id."""
        fields = {name: raw for name, raw in self.fields.items() if name != _PREVIOUS}
        return Frame(fields, chain.items + self.items)

    def after(self, chain: Chain | None) -> "Frame":
        """Only what is new, if the provider's chain is the start of this whole history."""
        if not chain or self.previous or self.items[: len(chain.items)] != chain.items:
            return self
        fields = self.fields | {_PREVIOUS: jsonish.write(chain.response)}
        return replace(self, fields=fields, items=self.items[len(chain.items) :])

    def answered(self, response: str, output: Sequence[bytes]) -> Chain | None:
        """None unless this is a whole history."""
        return None if self.previous else Chain(response, (*self.items, *output))

    def encode(self) -> bytes:
        fields = self.fields | {"input": b"[%s]" % b",".join(self.items)}
        return b"{%s}" % b",".join(jsonish.write(name) + b":" + raw for name, raw in fields.items())
