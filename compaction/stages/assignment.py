"""The task's description, where the prompt only points at it: "do issue 412", "follow PLAN.md"."""

import re

from compaction.analysis.history import History, Step
from compaction.analysis.names import PROSE
from compaction.analysis.topics import Topic
from compaction.draft import Draft
from killick_core.agents.tools import Verb

SHARE = 0.1  # of the budget
RECENT_TURNS = 3
OPENING_MESSAGES = 6  # an agent fetches its assignment before it does anything else
SHORT_PROMPT = 600  # characters: a longer one is the description

_WORD = re.compile(r"\w[\w.-]*\w")


def keep_assignment(draft: Draft) -> None:
    room = min(draft.left, draft.budget * SHARE)
    for topic in reversed(draft.topics[-RECENT_TURNS:]):
        if step := _fetched_for(draft.history, topic):
            if step.use.call.tokens + step.use.result.tokens <= room:
                draft.keep_step(step, "anchors")
            return


def _fetched_for(history: History, topic: Topic) -> Step | None:
    typed = history.messages[topic.messages.start].typed
    if len(typed) > SHORT_PROMPT:
        return None
    words = set(_WORD.findall(typed))
    tickets = {word for word in words if any(map(str.isdigit, word))}
    documents = {word for word in words if word.endswith(PROSE)}
    for step in history.steps_in(topic.messages[:OPENING_MESSAGES]):
        if step.failed or Verb.SEARCH in step.verbs:
            continue
        if not step.files and tickets.intersection(_WORD.findall(step.use.call.text)):
            return step
        if step.file_names & documents and not _is_ever_changed(history, step):
            return step
    return None


def _is_ever_changed(history: History, read: Step) -> bool:
    """Then the working set shows it, with its edits."""
    return any(action.path in read.files for step in history.steps for action in step.changes)
