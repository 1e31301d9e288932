"""Scripted sessions in every dialect. Like an agent, each resends its whole history."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.support.agent import read, source
from tests.support.apis import APIS, Tool

CALLS = (16, 22)  # in one session
BEDROCK_MODEL = "us.anthropic.claude-opus-5"
VERTEX = "/v1/projects/soak/locations/us-east5/publishers/anthropic/models/claude-opus-5"
# For each dialect: its API, its path when streamed, and its path when not.
DIALECTS = {
    "messages": ("messages", "/v1/messages", "/v1/messages"),
    "responses": ("responses", "/v1/responses", "/v1/responses"),
    "chat": ("chat", "/v1/chat/completions", "/v1/chat/completions"),
    "gemini": (
        "gemini",
        f"/v1beta/models/{APIS['gemini'].model}:streamGenerateContent?alt=sse",
        f"/v1beta/models/{APIS['gemini'].model}:generateContent",
    ),
    "bedrock": (
        "messages",
        f"/model/{BEDROCK_MODEL}/invoke-with-response-stream",
        f"/model/{BEDROCK_MODEL}/invoke",
    ),
    "vertex": ("messages", f"{VERTEX}:streamRawPredict", f"{VERTEX}:rawPredict"),
}
SERVICES = ("staging", "billing", "search", "checkout", "reports", "exports")


@dataclass(frozen=True)
class Step:
    """What the model is to read last in a call, and what it replies."""

    newest: str
    text: str
    tools: tuple[Tool, ...] = ()


class Session:
    def __init__(self, seed: int, number: int, project: Path) -> None:
        self._random = Random(f"{seed}/{number}")
        self.id, self._project = f"soak-{number}", project
        self.dialect = list(DIALECTS)[number % len(DIALECTS)]
        api, streamed, whole = DIALECTS[self.dialect]
        self.api = APIS[api]
        self.streams = self._random.random() < 0.8
        self.path = streamed if self.streams else whole
        self.clock = int(time.time())  # sent as the Date header, so it also names each call
        self.items: list[dict] = []

    def steps(self) -> Iterator[Step]:
        """The caller adds each reply to `items` before it asks for the next step."""
        random, left = self._random, self._random.randint(*CALLS)
        while left > 0:
            self.clock += random.choice((20, 20, 20, 4000))  # the last outlasts any cache
            newest = self._prompt()
            self.items += self.api.prompt(newest)
            rounds = random.randint(4, 10)
            for _ in range(rounds):
                tool = self._tool()
                yield Step(newest, "Working on it.", (tool,))
                self.items += self.api.results([tool])
                newest = tool.result.rpartition("\n")[2]
            yield Step(newest, "That is done, and the tests pass.")
            left -= rounds + 1

    def request(self) -> bytes:
        body = self.api.request(self.items, str(self._project), self.api.model, self.streams)
        if self.dialect in ("bedrock", "vertex"):
            body["anthropic_version"] = f"{self.dialect}-2023"
            del body["model"]
        if self.dialect == "bedrock":
            del body["stream"]
        return json.dumps(body).encode()

    def _prompt(self) -> str:
        service, number = self._random.choice(SERVICES), self._random.randrange(1000, 9999)
        prompts = (
            f"Tidy the totals in {service}_{number}.py.",
            f"Which port does {service} listen on?",
            f"Remember that {service} listens on port {number}.",
        )
        return self._random.choices(prompts, weights=(16, 3, 1))[0]

    def _tool(self) -> Tool:
        name, kind = f"m{self._random.randrange(10**6)}", self._random.random()
        if kind < 0.6:
            return read(f"src/{name}.py", source(name, self._random.randint(3, 8)))
        if kind < 0.8:
            change = {"file_path": f"src/{name}.py", "old_string": "price", "new_string": "cost"}
            return Tool("Edit", change, f"Updated {name}.py")
        failed = kind > 0.95
        result = f"1 {'failed' if failed else 'passed'} in test_{name}.py"
        return Tool("Bash", {"command": f"pytest test_{name}.py"}, result, is_error=failed)
