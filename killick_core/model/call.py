"""One model call: what Killick understood of the request, and how it ended."""

from dataclasses import dataclass
from enum import StrEnum

from killick_core.local.project import Project
from killick_core.model.billing import Billing
from killick_core.model.conversation import Conversation
from killick_core.model.plan import Plan
from killick_core.model.standing import Inventory
from killick_core.model.usage import Usage
from killick_core.settings import Settings

EDIT_STOPPED = "stopped in this conversation, because the provider refused it"  # opens a detail
SIGNATURE_REFUSED = "the provider refused the request for a thinking signature"


class Speaker(StrEnum):
    HUMAN = "human"
    TOOL_ROUND = "tool round"
    SUBAGENT = "sub-agent"  # a sub-agent's prompt; its later requests are tool rounds
    SIDE = "side request"  # a title, routing, structured output
    SELF_COMPACTION = "self-compaction"  # the agent asks for a summary of its own history

    @property
    def is_side(self) -> bool:
        return self in (Speaker.SIDE, Speaker.SELF_COMPACTION)


@dataclass(frozen=True)
class Call:
    conversation: Conversation  # empty if the request could not be read
    speaker: Speaker
    settings: Settings  # with the project's own tuning
    at: float  # seconds since 1970: the request's Date header, or else now
    billing: Billing
    model: str
    agent: str  # claude, codex, gemini, opencode, aider or unknown
    session: str  # a sub-agent carries its parent's
    thread: str = ""  # names the sub-agent, if it is one
    project: Project | None = None
    run: str = ""  # the `killick run` that it belongs to
    subscription: bool = False
    private: bool = False
    repeated: bool = False  # this session has sent this very history before: do not age memory
    partial: bool = False  # the provider holds the rest of the history
    token_scale: float = 1.0  # the provider's tokens for each of ours, as last reported

    @property
    def project_id(self) -> str:
        """Empty if the project is unknown."""
        return self.project.id if self.project else ""

    @property
    def prompt(self) -> str:
        """What was typed since the last reply."""
        newest = self.conversation.messages[self.conversation.newest :]
        return "\n\n".join(message.typed for message in newest if message.typed)


class Ending(StrEnum):
    OK = "ok"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ANSWERED = "answered"  # by Killick, from memory, with no model call


@dataclass(frozen=True)
class Incident:
    kind: str  # "fail-open" or "repair"
    detail: str


@dataclass(frozen=True)
class Outcome:
    """Everything that is known of a call once its reply has ended."""

    call: Call
    ending: Ending
    status: int  # 0 if the client left before there was one
    usage: Usage | None  # None if the provider reported none
    plan: Plan  # as it was really sent
    before: Plan  # the plan that the conversation had until this call
    observed: Plan | None = None  # in observe mode, the plan that would have been sent
    added_markers: bool = False  # the client set no cache markers, so Killick did
    incidents: tuple[Incident, ...] = ()
    reply: str = ""  # the model's text
    planning_seconds: float = 0.0
    served: bool = False  # the provider ran tools of its own, so `usage` is more than the request
    calls_tools: bool = False  # the reply does, so the turn goes on
    inventory: Inventory = Inventory()  # noqa: RUF009 (it is frozen)

    @property
    def compacted(self) -> bool:
        return self.plan.epoch is not self.before.epoch
