"""What memory does with a prompt that the proxy has seen typed."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import takewhile

from killick_core.background import Worker
from killick_core.language.sentences import sentences
from killick_core.language.words import terms, words
from killick_core.local.database import DatabaseError
from killick_core.model.call import Call
from killick_core.model.conversation import Text
from killick_core.model.lifecycle import touches
from killick_core.model.usage import Usage
from memory.learn import model_extraction
from memory.learn.extraction import Utterance, extract
from memory.learn.learning import learn, take, unlearn
from memory.recall.ranking import Searcher
from memory.store import aging, prompts
from memory.store.heard import Pending
from memory.store.prompts import TypedPrompt
from memory.store.records import Memory

RELATED = 12  # the memories that a prompt may touch
BACKLOG = 32  # prompts that may wait for the model endpoint
REQUEST_WAIT_SECONDS = 0.02  # for the write lock, while the agent is waiting
RECORD_WAIT_SECONDS = 0.5  # and while the records of other calls are
RETRIES, RETRY_SECONDS = 60, 1.0  # each waits for the lock too


class Listener:
    def __init__(self, searcher: Searcher, on_model_call: Callable[[Call, Usage], None]) -> None:
        self._searcher, self._store = searcher, searcher.store
        self._on_model_call = on_model_call
        self._asker = Worker("learning with the model", BACKLOG)
        self._retrier = Worker("learning from a prompt")
        self._stopping = threading.Event()

    def witness(self, call: Call) -> None:
        """Note the user's words, which the agent may quote before its reply has ended."""
        if call.project and call.settings.memory.learn:
            with suppress(DatabaseError), self._store.database.waiting(REQUEST_WAIT_SECONDS):
                prompts.keep(self._store, _typed(call, _utterance(call)))

    def take_in(self, call: Call) -> None:
        """Age memory by one turn, revive what the prompt is about, and learn from it.

        While the database is busy, prompts wait their turn in the background.
        """
        if not self._retrier.pending:
            with suppress(DatabaseError), self._store.database.waiting(RECORD_WAIT_SECONDS):
                self._take_in(call)
                return
        self._retrier.submit(lambda: self._persist(call))

    def stop(self) -> None:
        self._stopping.set()
        with suppress(TimeoutError):
            self._retrier.close().result(RETRY_SECONDS)
        self._asker.close()

    def _persist(self, call: Call) -> None:
        for left in reversed(range(RETRIES)):
            try:
                self._take_in(call)
                return
            except DatabaseError as error:
                if not left or "locked" not in str(error) or self._stopping.is_set():
                    raise
            self._stopping.wait(RETRY_SECONDS)

    def _take_in(self, call: Call) -> None:
        store, settings, utterance = self._store, call.settings.memory, _utterance(call)
        project, related = utterance.project, []
        if ages := not call.repeated and store.revision(project):
            related = self._searcher.related(project, call.prompt, call.session, RELATED)
        may_learn = bool(project and settings.learn)
        if not ages and not may_learn:
            return
        may_ask = may_learn and call.settings.model.url and utterance.own and not call.repeated
        pending = None
        with store.database.transaction():  # whole, so that it can be tried again
            if ages:
                aging.advance(store, project, call.session, settings.lifecycle)
                store.touch(_touched(related, call))
            previous = self._follow(_typed(call, utterance)) if may_learn else ""
            learned = learn(store, utterance, settings, live=not call.repeated, previous=previous)
            if may_ask and not self._asker.is_full:
                pending = Pending(store, project, call.session, call.at)
        if pending:
            self._asker.submit(lambda: self._ask(call, related, pending))
        if learned:
            self._searcher.index(project).refresh()

    def _follow(self, prompt: TypedPrompt) -> str:
        """Keep a prompt, undo the turns that it takes the place of, and return the one before."""
        prompt = prompts.keep(self._store, prompt)
        session = prompts.recent(self._store, prompt.project, prompt.session)
        earlier = session[: session.index(prompt)]
        kept = list(
            takewhile(lambda other: not prompt.place or other.place != prompt.place, earlier)
        )
        if rewound := earlier[len(kept) :]:
            standing = [other.text for other in (*kept, prompt)]
            texts = [(other.at, other.text) for other in rewound]
            unlearn(self._store, prompt.project, prompt.session, texts, standing)
            for other in rewound:
                prompts.drop(self._store, other)
        return kept[-1].text if kept else ""

    def _ask(self, call: Call, related: list[Memory], pending: Pending) -> None:
        from killick_core.side_model import complete

        utterance = _utterance(call)
        with closing(pending):
            if pending.is_forgotten():
                return
            question = model_extraction.question(utterance, related)
            answer = complete(
                call.settings.model, model_extraction.SYSTEM, question, model_extraction.MAX_TOKENS
            )
            findings = model_extraction.read_answer(answer.text, utterance, related)
            taken = {memory.source for memory in extract(utterance)}
            new = [memory for memory in findings.memories if memory.source not in taken]
            with self._store.database.transaction():  # a concurrent forget waits for this
                if not pending.is_forgotten():
                    self._on_model_call(call, answer.usage)
                    self._store.touch(findings.touched)
                    take(self._store, utterance, new, call.settings.memory, live=True)


def last_reply(call: Call) -> str:
    newest = call.conversation.newest
    parts = call.conversation.messages[newest - 1].parts if newest else ()
    return "\n".join(part.text for part in parts if isinstance(part, Text))


def _utterance(call: Call) -> Utterance:
    project = call.project_id or None
    return Utterance(call.prompt, project, call.session, call.agent, call.at, last_reply(call))


def _typed(call: Call, utterance: Utterance) -> TypedPrompt:
    newest = call.conversation.newest
    place = call.conversation.chain[newest - 1] if newest and not call.partial else b""
    return TypedPrompt(call.project_id, call.session, call.agent, call.at, place, utterance.own)


def _touched(related: list[Memory], call: Call) -> list[Memory]:
    if not related:
        return []
    rules = call.settings.memory.lifecycle
    said = [(words(s), set(terms(s))) for s in sentences(call.prompt[:4000])[:40]]

    def is_touched(memory: Memory) -> bool:
        its_words, its_terms = words(memory.text), set(terms(memory.text))
        return any(touches(w, its_words, rules) or touches(t, its_terms, rules) for w, t in said)

    return list(filter(is_touched, related))
