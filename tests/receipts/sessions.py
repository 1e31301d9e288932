"""A conversation entered in the ledger call by call, and billed twice: as forwarded, and direct.

The two bills come from a small provider of the tests' own, which the model never sees.
"""

import time
from dataclasses import dataclass, field, replace

from killick_core.local.project import project_at
from killick_core.model.billing import ANTHROPIC
from killick_core.model.call import Call, Ending, Outcome, Speaker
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
from killick_core.model.plan import Epoch, Injection, Kept, Note, Plan
from killick_core.model.usage import Usage
from killick_core.model.view import pieces
from killick_core.settings import Settings
from receipts.bookkeeping import enter
from receipts.ledger import Ledger
from receipts.prices import tariff_for
from receipts.reading import Scope
from receipts.report import receipt_for


def words(count, word="cart"):
    return " ".join([word] * count)


def message(role, *parts):
    return Message(role, parts, digest_of(repr((role, parts)).encode()))


@dataclass
class Biller:
    """Caches the preamble and each whole request."""

    lifetime: float = 300
    uncached: str = "cache_write"  # the category in which it bills what it had not cached
    scale: float = 1.2
    granule: int = 1
    expiry: dict = field(default_factory=dict)

    def bill(self, model, conversation, plan, at, markers=True):
        prefix, total = hash((model, conversation.preamble.system)), 0
        ends = [(prefix, total := round(self.scale * conversation.preamble.tokens))]
        for piece in pieces(conversation, plan):
            total += round(self.scale * piece.part.tokens)
            ends.append((prefix := hash((prefix, piece.part.text)), total))
        if not markers:
            return Usage(fresh=total, output=50)
        read = max((size for key, size in ends if self.expiry.get(key, 0) >= at), default=0)
        read -= read % self.granule
        self.expiry[ends[0][0]] = at + (plan.standing_ttl or self.lifetime)
        self.expiry[ends[-1][0]] = at + (plan.history_ttl or self.lifetime)
        if plan.standing_ttl or plan.history_ttl:
            hourly = max(ends[0][1] - read, 0)
            return Usage(0, read, total - read - hourly, hourly, output=50)
        return Usage(cache_read=read, output=50, **{self.uncached: total - read})


class Session:
    def __init__(self, home, name="s-1", *, biller=None, **labels):
        self.home, self.name = home, name
        self.labels = {
            "billing": ANTHROPIC,
            "model": "claude-opus-5",
            "agent": "claude",
            "settings": Settings(),
            "project": project_at("/src/shop"),
            "at": time.time(),
        } | labels
        self.preamble = Preamble(words(2000, "rule"))
        self.messages = [message(Role.USER, Text(f"Fix {name}.", typed=f"Fix {name}."))]
        self.plan = self.before = Plan()
        self.through = biller or Biller()
        self.direct = replace(self.through, expiry={})
        self.bill = self.direct_bill = self.direct_tokens = 0

    def wait(self, seconds):
        self.labels["at"] += seconds

    def use_tool(self, output, name="Read", is_error=False, **arguments):
        number = len(self.messages)
        call = ToolCall(f"t{number}", name, arguments or {"file_path": f"src/f{number}.py"})
        self.messages.append(message(Role.ASSISTANT, call))
        self.messages.append(message(Role.USER, ToolResult(call.id, output, is_error)))

    def work(self, rounds, size=1500, **options):
        for _ in range(rounds):
            self.use_tool(words(size))
            self.call(**options)

    def inject(self, text, items=("m1",)):
        self.plan = self.plan.injecting(Injection(len(self.messages) - 1, "recall", text, items))

    def compact(self, keep=2):
        layout = (Kept(0, "anchors"), Note("near", words(300, "summary")))
        epoch = Epoch(len(self.messages) - keep, layout, "dead weight")
        self.plan = replace(self.plan, epoch=epoch, injections=())

    def call(self, *, observe=False, ending=Ending.OK, added_markers=False, incidents=(), **given):
        """Send the history. `usage` overrides the provider's; the rest are fields of `Call`."""
        self.wait(10)
        conversation = Conversation(tuple(self.messages), self.preamble)
        model, at = self.labels["model"], self.labels["at"]
        forwarded = self.through.bill(model, conversation, self.plan, at)
        direct = self.direct.bill(model, conversation, Plan(), at, markers=not added_markers)
        usage = given.pop("usage", direct if observe else forwarded)
        labels = {"speaker": Speaker.TOOL_ROUND, **self.labels, **given}
        call = Call(conversation, session=self.name, **labels)
        plan, before = (Plan(), Plan()) if observe else (self.plan, self.before)
        observed = self.plan if observe else None
        ledger = Ledger(self.home)  # a new one each time: the model may keep nothing in memory
        enter(
            ledger,
            Outcome(call, ending, 200, usage, plan, before, observed, added_markers, incidents),
        )
        ledger.close()
        self.before = self.plan
        tariff = tariff_for(call.billing, model, call.settings, at)
        self.bill += tariff.cost(forwarded) / 1e9
        self.direct_bill += tariff.cost(direct) / 1e9
        self.direct_tokens += direct.input

    def save_something(self, **options):
        self.work(8, size=4000, **options)
        self.use_tool(words(100))
        self.compact()
        self.call(**options)
        self.work(12, size=100, **options)

    @property
    def receipt(self):
        return receipt_for(self.home, self.labels["settings"], Scope(session=self.name))
