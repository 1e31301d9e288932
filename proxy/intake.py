"""Reading a request, and finding its place in a conversation that Killick has seen."""

import secrets
import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace

from cachetools import LRUCache

from killick_core.agents import agent_named
from killick_core.background import fail_open
from killick_core.model.call import Call, Incident, Speaker
from killick_core.model.conversation import Conversation
from killick_core.settings.live import LiveSettings
from proxy.dialects import Dialect
from proxy.dialects.document import Document, UnreadableError
from proxy.http.routing import Arrival
from proxy.identity import identify, speaker_of, stated_directory
from proxy.request import Incoming, Position
from proxy.store.plan_store import PlanStore
from proxy.store.requests import Lookup, RequestState, find_parent

RETRY_SECONDS = 900
MOST_STRAYS = 2  # requests in a row that continue no earlier one
MOST_CLIENTS = 1024


class Intake:
    def __init__(self, store: PlanStore, settings: LiveSettings) -> None:
        self._store = store
        self._settings = settings
        self._last_sessions = LRUCache[tuple[str, str], str](MOST_CLIENTS)
        self._strays = LRUCache[tuple[str, str, str], int](MOST_CLIENTS)
        self._continued = deque[str](maxlen=512)  # the ids of recent parents
        self._lock = threading.Lock()  # for those three

    def parse(self, dialect: Dialect, arrival: Arrival, body: bytes | None) -> Incoming:
        """A request that cannot be read is known by its headers, and is forwarded as it came."""
        sender = identify(arrival.headers, None)
        call = Call(
            Conversation(()),
            Speaker.SIDE,
            self._settings.current,
            arrival.at,
            arrival.billing,
            model="",
            agent=sender.agent,
            session=sender.session or "",
            thread=sender.thread,
            run=arrival.launch.run,
            subscription=sender.subscription,
            private=arrival.is_private,
            token_scale=arrival.billing.token_scale,
        )
        editable, incidents = None, list[Incident]()
        with fail_open("reading", incidents), suppress(UnreadableError):
            if body is not None:
                document = Document(dialect, body, arrival.path)
                model, sender = _model(arrival, document), identify(arrival.headers, document)
                session = sender.session or ""
                call = replace(call, model=model, session=session, thread=sender.thread)
                if document.turns and not arrival.is_off:
                    speaker = speaker_of(document, arrival.headers, sender)
                    call, editable = _with_history(call, arrival, document, speaker), document
        with fail_open("settings", incidents):
            if directory := arrival.project_dir or stated_directory(call.conversation):
                call = replace(call, project=self._store.project_of(directory))
            call = replace(call, settings=self._settings.read(call.project))
        return Incoming(dialect, call, editable, sender.session is not None, incidents)

    def locate(self, incoming: Incoming) -> Incoming:
        """Find the request's parent, its plan and its session."""
        if incoming.document and not incoming.call.partial:
            incoming = self._placed(incoming)
        with self._lock:
            call = replace(incoming.call, session=self._session(incoming))
            continues = self._may_be_continued(incoming)
        window = None
        with fail_open("plan store"):
            window = self._store.windows.of(call)
        position = replace(incoming.position, may_be_continued=continues, window=window)
        return replace(incoming, call=call, position=position)

    def _placed(self, incoming: Incoming) -> Incoming:
        with fail_open("plan store", incoming.incidents):
            return self._looked_up(incoming, self._store.requests.stored)
        with fail_open("plan store"):
            incoming = self._looked_up(incoming, self._store.requests.remembered)
        return replace(incoming, position=replace(incoming.position, store_failed=True))

    def _looked_up(self, incoming: Incoming, lookup: Lookup) -> Incoming:
        call, position, plans = incoming.call, Position(), self._store.plans
        session = call.session if incoming.named else None
        if parent := find_parent(lookup, call.conversation, call.project_id, session):
            before, observed = plans.load(parent.plan), plans.load(parent.observed or parent.plan)
            follows = parent.length >= call.conversation.newest - 1
            position = Position(parent, before, observed, follows_parent=follows)
            private = call.private or bool(parent.private)
            call = replace(call, token_scale=parent.token_scale, private=private)
        twins = lookup(call.conversation.chain[-1:])  # requests with this same history
        twin = next((r for r in twins if r.project == call.project_id and r.is_of(session)), None)
        if twin and twin.parent == (parent and parent.id):
            unanswered = (
                twin.state != RequestState.REPLIED and abs(call.at - twin.at) < RETRY_SECONDS
            )
            position = replace(position, retried=twin if unanswered else None)
            call = replace(call, repeated=unanswered or incoming.named or parent is not None)
        return replace(incoming, call=call, position=position)

    def _session(self, incoming: Incoming) -> str:
        """Where the agent names none, a session is a conversation and the requests beside it."""
        call = incoming.call
        if incoming.named:
            return call.session
        known = incoming.position.retried or incoming.position.parent
        beside = None if incoming.is_planned else self._last_sessions.get((call.agent, call.run))
        if agent_named(call.agent).sends_no_session and call.run:
            beside = f"{call.agent}-{call.run}"  # a side request may precede the conversation
        session = (known and known.session) or beside or f"session-{secrets.token_hex(4)}"
        self._last_sessions[call.agent, call.run] = session
        return session

    def _may_be_continued(self, incoming: Incoming) -> bool:
        """Some clients never continue a request: it is few-shot, or ends in a status message."""
        call, position, parent = incoming.call, incoming.position, incoming.position.parent
        if not incoming.is_planned or not call.conversation.newest:
            return False
        client = (call.agent, call.run, call.project_id)
        # Side requests are not stored, so a parent several replies back may still be the latest.
        if parent and (position.follows_parent or parent.id not in self._continued):
            self._strays.pop(client, None)
            self._continued.append(parent.id)
        elif not position.retried:
            self._strays[client] = self._strays.get(client, 0) + 1
        return self._strays.get(client, 0) <= MOST_STRAYS


def _model(arrival: Arrival, document: Document) -> str:
    model = document.dialect.model(document.field, arrival.path)
    betas = f"{arrival.headers.get('anthropic-beta')} {document.field('anthropic_beta')}"
    return model + "[1m]" * ("context-1m" in betas)


def _with_history(call: Call, arrival: Arrival, document: Document, speaker: Speaker) -> Call:
    if arrival.wants_no_reply:
        speaker = Speaker.SIDE
    elif arrival.path.endswith("/compact"):
        speaker = Speaker.SELF_COMPACTION
    conversation, partial = document.conversation, document.is_partial
    return replace(call, conversation=conversation, speaker=speaker, partial=partial)
