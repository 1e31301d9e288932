"""A model that says what it is told to, in order."""

import json
from collections import deque
from itertools import count

from benchmarks.agents.job import is_side
from benchmarks.agents.replies import Call, Json, Reply

SUMMARY = "The user wanted a bug fixed."
_ASKS_FOR_SUMMARY = ("<summary> block", "compaction_trigger", "<state_snapshot>", "<template>")


class Script:
    def __init__(self) -> None:
        self.requests: list[str] = []  # side requests aside
        self.summarised = False
        self._replies = deque[Reply]()
        self._steps = count(1)

    def expect(self, answer: str, *rounds: list[Call]) -> None:
        self._replies += (Reply("Working.", calls, next(self._steps)) for calls in rounds)
        self._replies.append(Reply(answer, step=next(self._steps)))

    def __call__(self, request: Json) -> Reply:
        history = request.get("messages") or request.get("input") or request["contents"]
        last = json.dumps(history[-1])
        if any(sign in last for sign in _ASKS_FOR_SUMMARY):
            self.summarised = True
            tag = "state_snapshot" if "state_snapshot" in last else "summary"
            return Reply(f"<{tag}>{SUMMARY}</{tag}>")
        if is_side(request) or "[SUGGESTION MODE" in last:
            return Reply("Side answer")
        self.requests.append(json.dumps(request))
        return self._replies.popleft() if self._replies else Reply("Nothing more.")
