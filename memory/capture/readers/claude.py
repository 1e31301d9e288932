"""Claude Code: JSON Lines, with one record for each block of a reply."""

from pathlib import Path

from killick_core.model.conversation import Json, Role, Text, ToolResult, Voice
from killick_core.model.reported_usage import anthropic_usage
from memory.capture.readers.base import Reader
from memory.capture.readers.blocks import add_reply, user_parts
from memory.capture.readers.places import Places
from memory.capture.readers.records import moment, read_log, string
from memory.capture.transcript import Record, Transcript

BOOKKEEPING = frozenset(
    "summary custom-title ai-title agent-name file-history-snapshot queue-operation progress "
    "system attachment last-prompt mode permission-mode api-request-route cost-state".split()
)


class ClaudeReader(Reader):
    agent = "claude"
    patterns = ("*/*.jsonl", "*/*/subagents/*.jsonl")
    names = ("*.jsonl",)

    def roots(self, places: Places) -> list[Path]:
        return [places.folder("CLAUDE_CONFIG_DIR", places.home / ".claude") / "projects"]

    def fill(self, transcript: Transcript) -> None:
        read_log(transcript, _Reading(transcript).take, BOOKKEEPING)


class _Reading:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.seen: set[str] = set()
        self.open_reply: tuple[str, Record] | None = None
        self.has_replied = False
        self.prompts: dict[str, int] = {}  # how many turns precede each prompt, by its parent

    def take(self, record: Json) -> None:
        kind, at = record.get("type"), moment(record.get("timestamp"))
        if kind in ("custom-title", "ai-title"):
            self.transcript.title = string(record.get("customTitle") or record.get("aiTitle"))
        if kind not in ("user", "assistant", "attachment", "system") or not self._is_new(record):
            return
        if kind == "assistant":
            self._reply(record, at)
        elif kind == "user":
            self._user(record, at)
        elif kind == "attachment":
            self._attachment(record, at)
        elif record.get("subtype") == "compact_boundary":
            self.transcript.hear(at, ()).restarts = True

    def _is_new(self, record: Json) -> bool:
        """Note whose record this is, and say whether it adds to this conversation."""
        transcript = self.transcript
        if (uuid := string(record.get("uuid"))) in self.seen:
            return False
        if uuid:
            self.seen.add(uuid)
        if transcript.thread and record.get("isSidechain") is False and "message" in record:
            transcript.thread, transcript.turns = "", []  # a warm-up came before the session
        if record.get("isSidechain") and not transcript.thread:
            if transcript.turns:
                return False  # early versions wrote sub-agents into their parent's file
            transcript.thread = string(record.get("agentId")) or transcript.source.path.stem
        session = string(record.get("sessionId"))
        if session and session != transcript.session:
            if transcript.session:  # a fork opens with its parent's records, under that one's id
                transcript.disown_turns()
            transcript.session = session
        transcript.directory = transcript.directory or string(record.get("cwd"))
        transcript.branch = string(record.get("gitBranch")) or transcript.branch
        return True

    def _user(self, record: Json, at: float) -> None:
        voice = Voice.NOTICE if record.get("isMeta") else Voice.OWN
        voice = Voice.SUMMARY if record.get("isCompactSummary") else voice
        parts = list(user_parts(record["message"]["content"], voice))
        if (
            all(not isinstance(part, ToolResult) for part in parts)
            and Record(Role.USER, at, parts).words
        ):
            self._follow(record)
        if self.transcript.hear(at, parts).words:
            self.open_reply = None

    def _follow(self, prompt: Json) -> None:
        """A rewind deletes nothing from the file. The new prompt only has an old one's parent."""
        if not (parent := string(prompt.get("parentUuid"))):
            return  # the file's first, or the first after a break in its chain
        if (kept := self.prompts.get(parent)) is not None:
            self.transcript.rewind(kept)
            self.prompts = {name: count for name, count in self.prompts.items() if count < kept}
        self.prompts[parent] = len(self.transcript.turns)

    def _reply(self, record: Json, at: float) -> None:
        message = record["message"]
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        name = string(message.get("id"))
        if not (name and self.open_reply and self.open_reply[0] == name):
            self.open_reply = name, self.transcript.reply(at)
        turn = self.open_reply[1]
        add_reply(turn, message["content"])
        turn.model = string(message.get("model"))
        if usage := message.get("usage"):
            turn.usage = anthropic_usage(usage)  # only the last block's has all the output
        self.has_replied = True

    def _attachment(self, record: Json, at: float) -> None:
        attachment = record["attachment"]
        if attachment.get("type") == "queued_command" and not attachment.get("isMeta"):
            is_typed = attachment.get("commandMode", "prompt") == "prompt"
            voice = Voice.OWN if is_typed else Voice.NOTICE
            self.transcript.hear(at, user_parts(attachment["prompt"], voice))
        elif rendered := record.get("rendered"):
            voice = Voice.NOTICE if self.has_replied else Voice.STANDING
            texts = (item.get("content") for item in rendered)
            self.transcript.hear(at, (Text(t, voice) for t in texts if isinstance(t, str)))
