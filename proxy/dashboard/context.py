"""What the model saw in any request, what each compaction did, and the originals left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from killick_core.errors import KillickError
from killick_core.model.conversation import Json
from killick_core.model.pictures import split_pictures
from killick_core.model.plan import reference
from proxy.dashboard.query import Query
from proxy.store.originals import REFERENCE, Originals
from proxy.store.plans import Plans
from proxy.store.requests import RequestState
from proxy.store.showing import Redactor
from proxy.store.snapshots import (
    WHY_NO_SNAPSHOT,
    SeenPart,
    SeenRequest,
    seen_requests,
    stored_snapshot,
)
from proxy.stores import Stores
from receipts.reading import find_session

SHORTEST_QUOTE = 20  # characters: a shorter text may be in a note by chance


class Contexts:
    def __init__(self, stores: Stores) -> None:
        self._home, self._database, self._ledger = stores.home, stores.plans.database, stores.ledger
        self._plans = Plans(self._database)  # its own, so as not to evict those of live calls
        self._compaction = lru_cache(4096)(self._compaction_between)

    def requests(self, query: Query) -> Json:
        requests = [
            {
                "id": request.id,
                "at": request.at,
                "thread": request.thread,
                "failed": request.state == RequestState.REFUSED,
                "compaction": self._compaction_at(request),
            }
            for request in self._requests(query)
        ]
        return {"requests": requests, "retention": WHY_NO_SNAPSHOT}

    def context(self, query: Query) -> Json | None:
        """Of the request that is named, or else the latest of the main conversation."""
        if not (request := self._chosen(query)):
            return None
        snapshot = stored_snapshot(self._database, request.id)
        redactor = Redactor(self._home, (part.text for part in snapshot.parts))
        sections = defaultdict[str, list[Json]](list)
        for position, part in enumerate(snapshot.parts):
            sections[part.section].append(_piece(part, redactor) | {"position": position})
        return {
            "request": request.id,
            "model": snapshot.model,
            "history_tokens": snapshot.history_tokens,
            "forwarded_tokens": snapshot.forwarded_tokens,
            "preamble_tokens": snapshot.preamble_tokens,
            "reason": snapshot.reason,
            "sections": [{"name": name, "pieces": pieces} for name, pieces in sections.items()],
        }

    def changes(self, query: Query) -> Json | None:
        """What became of each part of the request before, if that is on record."""
        request = self._chosen(query)
        if not (request and request.parent):
            return None
        before = stored_snapshot(self._database, request.parent).parts
        after = stored_snapshot(self._database, request.id).parts
        redactor = Redactor(self._home, (part.text for part in (*before, *after)))
        fates: Json = {"kept": [], "shortened": [], "dropped": [], "added": []}
        for fate, part, tokens in _fates(before, after):
            fates[fate].append(_piece(part, redactor) | {"tokens_after": tokens})
        return fates

    def original(self, query: Query) -> Json:
        """One that the request leads to. Looking at it costs nothing, so the ledger is not told."""
        wanted, request = query.get("ref", ""), self._chosen(query)
        ids = filter(None, (request.id, request.parent)) if request else ()
        parts = (part for id in ids for part in stored_snapshot(self._database, id).parts)
        redactor = Redactor(self._home, (part.text for part in parts))
        if wanted not in redactor.references:
            raise KillickError(f"this request refers to no original {wanted!r}")
        words, pictures = split_pictures(Originals(self._home).read(wanted))
        return _text(words, redactor) | {"pictures": len(pictures)}

    def _requests(self, query: Query) -> list[SeenRequest]:
        session = query.get("id", "")
        with suppress(KillickError):
            session = find_session(self._ledger, session)
        return seen_requests(self._database, session)

    def _chosen(self, query: Query) -> SeenRequest | None:
        requests = reversed(self._requests(query))
        if wanted := query.get("request"):
            return next((request for request in requests if request.id == wanted), None)
        return next((request for request in requests if not request.thread), None)

    def _compaction_at(self, request: SeenRequest) -> Json | None:
        return None if request.extends else self._compaction(request.plan_before, request.plan)

    def _compaction_between(self, before: str | None, after: str | None) -> Json | None:
        earlier, epoch = (self._plans.load(plan).plan.epoch for plan in (before, after))
        if epoch is None or epoch == earlier:
            return None
        return {"kind": "fold" if epoch.join else "compaction", "reason": epoch.reason}


def _fates(
    before: Sequence[SeenPart], after: Sequence[SeenPart]
) -> Iterator[tuple[str, SeenPart, int]]:
    """Each with the tokens that are left of it. Parts have no ids, so they are known by text."""
    unmatched = Counter(part.text for part in after)
    shorter = {ref: p for p in after if p.altered for ref in REFERENCE.findall(p.text)}
    prose = "\n".join(part.text for part in after if part.kind == "text")
    for part in before:
        if unmatched[part.text]:
            unmatched[part.text] -= 1
            yield "kept", part, part.tokens
        elif (short := shorter.get(reference(part.text))) and unmatched[short.text]:
            unmatched[short.text] -= 1
            yield "shortened", part, short.tokens
        elif part.kind == "text" and len(part.text) >= SHORTEST_QUOTE and part.text in prose:
            yield "kept", part, part.tokens
        else:
            yield "dropped", part, 0
    for part in after:
        if unmatched[part.text]:
            unmatched[part.text] -= 1
            yield "added", part, part.tokens


def _piece(part: SeenPart, redactor: Redactor) -> Json:
    label = (part.role if part.kind == "text" else part.kind) + ", shortened" * part.altered
    return _text(part.text, redactor) | {
        "label": label,
        "subject": redactor.shown(part.subject),
        "by_killick": part.by_killick,
        "tokens": part.tokens,
    }


def _text(stored: str, redactor: Redactor) -> Json:
    text = redactor.shown(stored)
    return {"text": text, "references": sorted(redactor.references & {*REFERENCE.findall(text)})}
