"""A scripted session, planned call by call with no server."""

import re
from dataclasses import replace

from compaction.context import Context, Recollection
from compaction.epoch import compact
from compaction.planner import plan_call
from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import (
    Conversation,
    Message,
    Preamble,
    Role,
    Text,
    ToolCall,
    ToolResult,
    digest_of,
)
from killick_core.model.plan import Plan
from killick_core.model.usage import Terms
from killick_core.model.view import forwarded_tokens, pieces
from killick_core.settings import Settings
from killick_core.settings.compaction import CompactionSettings
from tests.support.apis import Tool

REF = re.compile(r"(?:expand |ref |^)([0-9a-f]{12})\b", re.MULTILINE)


def message(role, *parts, **fields):
    return Message(role, parts, digest_of(repr((role, parts)).encode()), **fields)


def code(name, functions=10):
    """About 45 tokens a function, and no two lines alike."""
    return "\n".join(
        f"def {name}_step_{n}(order):\n    subtotal = order.{name}_price * {n}\n"
        f"    taxes = subtotal * rate_of({name!r}, {n})\n"
        f"    rounded = round(taxes, {n})  # {name}\n"
        f"    return rounded + {name}_fee({n})\n"
        for n in range(functions)
    )


def read(path, text, **arguments):
    first = arguments.get("offset", 1)
    numbered = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(text.split("\n"), first))
    return Tool("Read", {"file_path": path, **arguments}, numbered)


def edit(path, old, new, **outcome):
    return Tool("Edit", {"file_path": path, "old_string": old, "new_string": new}, **outcome)


def bash(command, output="", **outcome):
    return Tool("Bash", {"command": command}, output, **outcome)


def noise(seed, lines=60):
    """Output that nothing will need again, at about 8 tokens a line."""
    words = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove"]
    rows = (" ".join(words[(n * k + seed) % 7] for k in range(1, 7)) for n in range(lines))
    return bash(f"./report --run {seed}", f"report {seed}\n" + "\n".join(rows))


class Session:
    def __init__(self, *, bound=True, thinks=False, terms=None, tools=(), known=None, **settings):
        self.settings = Settings(compaction=CompactionSettings(**settings))
        self.terms, self.known = terms or Terms(), known or Recollection()
        self.bound, self.thinks = bound, thinks
        self.preamble = Preamble(tool_names=tools)
        self.messages, self.plan, self.carried = [], Plan(), 0.0
        self.archive, self.epochs, self.calls, self.idle = {}, [], 0, 5

    @property
    def conversation(self):
        return Conversation(tuple(self.messages), self.preamble, self.bound)

    def say(self, prompt, *rounds, reply="Done."):
        self.ask(prompt)
        self.use(*rounds)
        self.answer(reply)

    def ask(self, prompt):
        self.messages.append(message(Role.USER, read_user_text(prompt)))
        self.call()

    def use(self, *rounds, saying="Working."):
        for tools in rounds:
            tools = tools if isinstance(tools, list) else [tools]
            named = {f"call-{len(self.messages)}-{n}": tool for n, tool in enumerate(tools)}
            self.answer(saying, *(ToolCall(k, t.name, t.arguments) for k, t in named.items()))
            results = (ToolResult(k, t.result, t.is_error) for k, t in named.items())
            self.messages.append(message(Role.USER, *results))
            self.call()

    def answer(self, text, *calls):
        thought = {"thinking": "Hmm.", "signatures": ("s",)} if self.thinks else {}
        self.messages.append(message(Role.ASSISTANT, Text(text), *calls, **thought))

    def busy(self, turns, lines=60):
        for _ in range(turns):
            self.say(f"Run report {len(self.messages)}.", noise(len(self.messages), lines))

    def call(self, **changes):
        context = Context(self.conversation, self.settings, self.terms, 1, self.idle, self.carried)
        planned = plan_call(replace(context, recollection=self.known, **changes), self.plan)
        if planned.plan.epoch is not self.plan.epoch:
            self.epochs.append(planned.plan.epoch)
        self.plan, self.carried, self.idle = planned.plan, planned.carried, 5
        self.archive |= planned.originals
        self.calls += 1

    def compact(self, prompt="Carry on."):
        """Lets the cache expire, after enough output for a compaction to be worth it."""
        settings, self.settings = self.settings, Settings(compaction=CompactionSettings())
        terms, self.terms = self.terms, replace(self.terms, read=0)  # so that it waits till then
        self.use(noise(1, 1200), noise(2, 1200), noise(3, 1))
        self.answer("Done.")
        self.settings, self.terms = settings, terms
        self.idle = 10_000
        self.ask(prompt)
        assert self.plan.covers == len(self.messages)

    def fold(self):
        """Whether or not it pays. All before the join must stay as it was."""
        before, context = self.plan, Context(self.conversation, self.settings, self.terms)
        if before.covers < len(self.messages):
            self.plan, originals = compact(context, before, context.budget, "a test", fold=True)
            self.archive |= originals
            then = Conversation(tuple(self.messages[: before.covers]))
            settled = list(pieces(then, before))
            assert self.pieces()[: len(settled)] == settled

    def pieces(self, section=None):
        every = pieces(self.conversation, self.plan)
        return [piece for piece in every if section in (None, piece.section)]

    def view(self, section=None):
        return "\n".join(piece.part.text for piece in self.pieces(section))

    @property
    def tokens(self):
        return forwarded_tokens(self.conversation, self.plan)

    def reachable(self):
        """All the originals that the references in view lead to. Each must resolve."""
        found, waiting = {}, REF.findall(self.view())
        while waiting:
            if (ref := waiting.pop()) not in found:
                found[ref] = self.archive[ref]
                waiting += REF.findall(found[ref])
        return list(found.values())
