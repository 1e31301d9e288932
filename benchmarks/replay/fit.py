"""Fit the weights that predict which old passages an agent will edit.

    uv run python -m benchmarks.replay.fit SESSIONS/*.json.gz > /tmp/weights.py
    mv /tmp/weights.py compaction/weights.py

It pretends to compact every few calls. A passage counts as needed if an edit in the coming epoch
quotes one of its lines, before the agent has seen that line again or newly turned to that file.
"""

import argparse
import json
import posixpath
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.replay.messages_api import MessagesApi
from benchmarks.replay.recording import load
from compaction.analysis.excerpts import Excerpt, excerpts_of
from compaction.analysis.forecast import Forecast, Signs
from compaction.analysis.history import History
from compaction.analysis.outputs import Kind, lines_shown, telling_lines
from compaction.restore.prefetch import excerpts_about, new_interests
from killick_core.model.conversation import Conversation, Message
from proxy.dialects import MESSAGES
from proxy.dialects.document import Document

EVERY = 7  # calls between pretended compactions
EPOCH = 44  # messages
SHORTEST_HISTORY = 15_000
RIDGE = 30.0

Example = tuple[Signs, bool]


def examples(messages: tuple[Message, ...]) -> Iterator[Example]:
    whole = History(Conversation(messages))
    for covers in whole.replies[1::EVERY]:
        history = History(Conversation(messages[:covers]))
        if history.conversation.tokens < SHORTEST_HISTORY:
            continue
        epoch = range(covers, min(covers + EPOCH, len(messages)))
        turns = {at: new_interests(messages, covers, at) for at in epoch if messages[at].results}
        edits = list(edits_of_old_lines(whole, range(history.replies[-1], epoch.stop), covers))

        older = [step for step in history.steps if history.since(step)]
        excerpts = excerpts_of(older, tail=history.steps[len(older) :])
        yield from labelled(Forecast(history, excerpts), excerpts, wanted(edits, turns, covers - 1))
        for at, files in turns.items():
            if files:
                later = History(Conversation(messages[: at + 1]))
                about = excerpts_about(later, files)
                old = [excerpt for excerpt in about if excerpt.step.use.result_at[0] < covers]
                if old:
                    forecast = Forecast(later, about, turned_to=True)
                    yield from labelled(forecast, old, wanted(edits, turns, at))


def edits_of_old_lines(whole: History, span: range, start: int) -> Iterator[tuple[int, str, set]]:
    """(message, file, lines) for each edit from `start` that quotes lines not seen in the span."""
    seen = set()
    for step in whole.steps_in(span):
        for action in step.actions:
            for old, new in action.replacements:
                if step.use.call_at[0] >= start:
                    lines = telling_lines(old) - seen
                    yield step.use.call_at[0], posixpath.basename(action.path), lines
                seen |= telling_lines(old) | telling_lines(new)
        seen |= lines_shown(step.output) | telling_lines(step.use.call.text)


def wanted(edits: list, turns: dict[int, set[str]], after: int) -> dict[str, set]:
    """By file, the lines that are quoted after a message and before the next new interest."""
    lines: dict[str, set] = {}
    for at, file, quoted in edits:
        if at > after and not any(after < t < at and file in turns[t] for t in turns):
            lines.setdefault(file, set()).update(line for line in quoted if len(line) >= 20)
    return lines


def labelled(forecast: Forecast, excerpts: list[Excerpt], lines: dict) -> Iterator[Example]:
    for excerpt in excerpts:
        names = map(posixpath.basename, excerpt.step.files)
        quoted = set().union(*(lines.get(name, ()) for name in names))
        shared = forecast.signs_of_excerpt(excerpt)
        if written := excerpt.written - excerpt.removed:
            yield shared | forecast.signs_of_call(excerpt), not quoted.isdisjoint(written)
        if excerpt.kind is Kind.CODE:
            for at, passage in enumerate(excerpt.passages):
                if excerpt.is_current(passage):
                    own = forecast.signs_of_passage(excerpt, at, passage)
                    yield shared | own, not quoted.isdisjoint(passage.lines)


def fit(data: list[Example]) -> dict[str, float]:
    """Ridge logistic regression, by Newton's method."""
    names = list(dict.fromkeys(name for signs, _ in data for name in signs))
    x = np.array([[signs.get(name, 0) for name in names] for signs, _ in data], dtype=float)
    y = np.array([needed for _, needed in data], dtype=float)
    ridge = np.array([0 if name == "base" else RIDGE for name in names])
    weights = np.zeros(len(names))
    for _ in range(12):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (chance * (1 - chance))) @ x + np.diag(ridge)
        weights += np.linalg.solve(curvature, x.T @ (y - chance) - ridge * weights)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def messages_of(path: Path) -> tuple[Message, ...]:
    probes = json.loads(Path(__file__).with_name("probes.json").read_text())
    recording, api = load(path, 200_000, probes), MessagesApi()
    signed = [api.sign(m, []) if m["role"] == "assistant" else m for m in recording.messages]
    body = json.dumps(api.request(recording, signed, api.default_model)).encode()
    return Document(MESSAGES, body).conversation.messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sessions", nargs="+", type=Path)
    paths = parser.parse_args().sessions
    weights = fit([example for path in paths for example in examples(messages_of(path))])
    print('"""Log-odds that a passage is edited soon, from `benchmarks.replay.fit`."""\n')
    print("WEIGHTS = {", *(f'    "{k}": {v},' for k, v in weights.items()), "}", sep="\n")


if __name__ == "__main__":
    main()
