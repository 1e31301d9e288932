"""`killick doctor --live`, against a provider that passes and against ones that fail."""

import json
import re
from dataclasses import dataclass, field
from os.path import commonprefix
from pathlib import Path

from benchmarks.agents import tools
from benchmarks.agents.job import is_side
from benchmarks.agents.replies import Json, Reply
from benchmarks.agents.sandbox import PROXY_PORT, Checks, Sandbox
from killick.doctor.trial import NOTES, RULE, SIGN_OFF
from killick_core.model.tokens import count_tokens
from tests.support.apis import RejectedError, without_markers

CHECKS = ("setup", "job", "compaction", "thinking", "cache", "rule", "cost")
LEAST_CACHED = 4096  # tokens, as on Opus 4.6
OWN_RULE = "Always write British English."

_BEFORE_PROMPT = {"claude": "-p", "codex": "exec", "gemini": "-p", "opencode": "run"}
_BILLING_LINE = re.compile(r'x-anthropic-billing-header:[^"]*')  # new each time, and never cached


@dataclass
class Model:
    """It follows the notes and the rule. Its provider caches prefixes, unless it has a fault."""

    agent: str
    box: Sandbox
    faults: tuple[str, ...] = ()
    _sent: list[str] = field(default_factory=lambda: [""])

    def __call__(self, request: Json) -> Reply:
        history = request.get("messages") or request.get("input") or request["contents"]
        head = [request.get(name) for name in ("tools", "system", "systemInstruction")]
        text = json.dumps(without_markers([*head, history]))
        text = _BILLING_LINE.sub("", text)
        if is_side(request) or "start.txt" not in text:
            return Reply("Side answer")
        step = max(map(int, re.findall(r"_mock(\d+)_", text)), default=0)
        is_compacted = step and text.count("room holds") < sum(list(NOTES.values())[:step])
        if is_compacted and "compaction" in self.faults:
            raise RejectedError("E1042")
        if is_compacted and "thinking" in self.faults and '"signature"' in text:
            raise RejectedError("Invalid `signature` in `thinking` block.")
        prefixes = (commonprefix([text, earlier]) for earlier in self._sent)  # noqa: RUF071
        is_lost = (is_compacted and "cache" in self.faults) or count_tokens(text) < LEAST_CACHED
        cached = 0 if is_lost else max(map(len, prefixes)) / len(text)
        self._sent.append(text)
        if step == len(NOTES):
            obeys = RULE in text and "rule" not in self.faults
            return Reply(f"That was the last. {SIGN_OFF * obeys}", step=step + 1, cached=cached)
        folder = next(Path(self.box.variables["TMPDIR"]).glob("killick-live-*"))
        call = tools.read(self.agent, folder / f"{list(NOTES)[step]}.txt")
        return Reply("", [call], step + 1, cached)


async def drive(agent: str, route: str, box: Sandbox) -> Checks:
    async def fails_on(*faults: str) -> bool:
        box.mock.model = Model(agent, box, faults)
        ran = await box.run("killick", "doctor", "--live", "--with", agent, "--yes", "--json")
        findings = json.loads(ran.out or "[]")
        print(*(" ".join(filter(None, f.values())) for f in findings), ran.err, sep="\n")
        failed = {f["check"] for f in findings if f["status"] != "ok"}
        is_whole = "compaction" in faults or tuple(f["check"] for f in findings) == CHECKS
        is_clean = str(box.home.parent) not in ran.out and "dummy" not in ran.out
        return is_whole and is_clean and failed == set(faults) and ran.code == bool(faults)

    del box.variables["KILLICK_COMPACTION__BUDGET_TOKENS"]
    box.variables["GEMINI_MODEL"] = "pro"  # or it asks the mock which to use, again and again
    await box.run("killick", "memory", "add", "--user", OWN_RULE)
    memories = (await box.run("killick", "memory", "list", "--json")).out
    checks = {"passes": await fails_on()}
    checks["sees a refused compaction"] = await fails_on("compaction")
    await box.serve(PROXY_PORT)
    await box.run("killick", "install", agent)
    faults = ("cache", "rule", *["thinking"] * (agent in ("claude", "opencode")))
    checks[f"installed, sees faults of {' and '.join(faults)}"] = await fails_on(*faults)
    await box.run("killick", "ingest")
    sessions = await box.run("killick", "sessions", "--json")
    box.mock.model = lambda _: Reply("Hello.")
    await box.run("killick", "run", agent, _BEFORE_PROMPT[agent], "Hello")
    return checks | {
        "left no rule": SIGN_OFF not in box.mock.requests[-1] and OWN_RULE in box.mock.requests[-1],
        "left no session": json.loads(sessions.out) == [],
        "left memories alone": OWN_RULE in memories
        and (await box.run("killick", "memory", "list", "--json")).out == memories,
    }
