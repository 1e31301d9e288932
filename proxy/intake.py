"""Reading a request, and finding its place in a conversation that Killick has seen."""

import secrets
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from killick_core.local.database import Database
from killick_core.model.call import Call, Speaker
from killick_core.model.conversation import Conversation
from killick_core.settings import Settings
from proxy.boundary import fail_open
from proxy.dialects import Dialect
from proxy.dialects.document import Document, UnreadableError
from proxy.flight import Flight
from proxy.http.routing import Arrival
from proxy.identity import identify, speaker_of, stated_directory
from proxy.places import LiveSettings, Projects
from proxy.store.plans import Plans
from proxy.store.steps import Lookup, State, Steps, find_parent

RETRY_SECONDS = 900
MOST_STRAYS = 2
USUAL_TOKEN_SCALE = {"anthropic": 1.15}  # until the provider has reported on this conversation


class Intake:
    def __init__(
        self, home: Path, settings: Settings, database: Database, steps: Steps, plans: Plans
    ) -> None:
        self.settings = LiveSettings(home, settings)
        self._projects = Projects(database)
        self._steps = steps
        self._plans = plans
        self._last_sessions: dict[tuple[str, str], str] = {}
        self._strays: dict[tuple[str, str, str], int] = {}
        self._continued = deque[str](maxlen=512)  # the ids of recent parents

    def receive(self, dialect: Dialect, arrival: Arrival, body: bytes | None) -> Flight:
        flight = self.unread(dialect, arrival)
        with fail_open("reading", flight.incidents), suppress(UnreadableError):
            if body is not None:
                self._read(flight, arrival, Document(dialect, body))
        with fail_open("settings", flight.incidents):
            self._place(flight, arrival)
        if flight.document and not flight.call.partial:
            flight.store_failed = True
            with fail_open("plan store", flight.incidents):
                self._locate(flight, self._steps.stored)
                flight.store_failed = False
            if flight.store_failed:
                with fail_open("plan store"):
                    self._locate(flight, self._steps.remembered)
        self._name_session(flight)
        self._note_habit(flight)
        return flight

    def unread(self, dialect: Dialect, arrival: Arrival) -> Flight:
        """A flight that knows only the envelope, and so forwards the body as it came."""
        sender = identify(arrival.headers, None)
        call = Call(
            Conversation(()),
            Speaker.SIDE,
            self.settings.last_good,
            arrival.at,
            dialect.provider,
            model="",
            agent=sender.agent,
            session=sender.session or "",
            thread=sender.thread,
            run=arrival.launch.run,
            subscription=sender.subscription,
            private=arrival.is_private,
            token_scale=USUAL_TOKEN_SCALE.get(dialect.provider, 1.0),
        )
        return Flight(dialect, call, named=sender.session is not None)

    def _read(self, flight: Flight, arrival: Arrival, document: Document) -> None:
        model = flight.dialect.model(document.field, arrival.path)
        if "context-1m" in arrival.headers.get("anthropic-beta", ""):
            model += "[1m]"
        sender = identify(arrival.headers, document)
        flight.named = sender.session is not None
        session = sender.session or ""
        flight.call = replace(flight.call, model=model, session=session, thread=sender.thread)
        if arrival.is_off or not document.turns:
            return
        speaker = speaker_of(document, arrival.headers, sender)
        if arrival.path.endswith("/compact"):
            speaker = Speaker.SELF_COMPACTION
        flight.call = replace(
            flight.call,
            conversation=document.conversation,
            speaker=Speaker.SIDE if arrival.counts_tokens else speaker,
            partial=document.is_partial,
        )
        flight.document = document

    def _place(self, flight: Flight, arrival: Arrival) -> None:
        if directory := arrival.project_dir or stated_directory(flight.call.conversation):
            flight.call = replace(flight.call, project=self._projects.at(directory))
        flight.call = replace(flight.call, settings=self.settings.of(flight.call.project))

    def _locate(self, flight: Flight, lookup: Lookup) -> None:
        call = flight.call
        session = call.session if flight.named else None
        if parent := find_parent(lookup, call.conversation, call.project_id, session):
            flight.before = flight.sent = self._plans.load(parent.plan)
            flight.observed_before = self._plans.load(parent.observed or parent.plan)
            flight.parent = parent
            private = call.private or bool(parent.private)
            call = replace(call, token_scale=parent.token_scale, private=private)
        twins = lookup(call.conversation.chain[-1:])
        twin = next((s for s in twins if s.project == call.project_id and s.is_of(session)), None)
        if twin and twin.parent == (parent and parent.id):
            unanswered = twin.state != State.REPLIED and abs(call.at - twin.at) < RETRY_SECONDS
            flight.retried = twin if unanswered else None
            call = replace(call, repeated=unanswered or flight.named or parent is not None)
        flight.call = call

    def _name_session(self, flight: Flight) -> None:
        """Where the agent names none, a session is a conversation and the requests beside it."""
        call = flight.call
        if flight.named:
            return
        known = flight.retried or flight.parent
        beside = None if flight.is_planned else self._last_sessions.get((call.agent, call.run))
        if call.agent == "gemini" and call.run:
            beside = f"gemini-{call.run}"  # its routing request comes before any conversation
        session = (known and known.session) or beside or f"session-{secrets.token_hex(4)}"
        self._last_sessions[call.agent, call.run] = session
        flight.call = replace(call, session=session)

    def _note_habit(self, flight: Flight) -> None:
        """Some clients never continue a request: it is few-shot, or ends in a passing status."""
        call = flight.call
        if not flight.is_planned or not call.conversation.newest:
            return
        client = (call.agent, call.run, call.project_id)
        parent = flight.parent
        # Side requests leave no step, so a parent may be several replies back and yet be new.
        if parent and (flight.follows_parent or parent.id not in self._continued):
            self._strays.pop(client, None)
            self._continued.append(parent.id)
        elif not flight.retried:
            self._strays[client] = self._strays.get(client, 0) + 1
        flight.may_be_continued = self._strays.get(client, 0) <= MOST_STRAYS
