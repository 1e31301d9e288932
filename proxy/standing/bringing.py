"""Bringing a trimmed piece back: a tool's definition once it is called, a section when needed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache

from killick_core.agents.tools import Verb, actions
from killick_core.language.words import named_paths, terms
from killick_core.model.call import Call
from killick_core.model.conversation import ToolUse
from killick_core.model.plan import Injection, Plan, Standing
from killick_core.model.standing import BROUGHT_BACK, Inventory, PieceKind, StandingPiece
from proxy.standing.cues import OF_REFERENCE

MOST_SECTIONS = 2  # for one call
SHARED_TERMS = 3  # that a prompt and a section have, and few other sections do

_KINDS = {piece: injection for injection, piece in BROUGHT_BACK.items()}
_CODE_NAME = re.compile(r"\b\w*(?:[a-z][A-Z]|[a-z]_[a-z])\w+")
_FOLDER = re.compile(r"(?:[\w.-]+/)+[\w.-]*")
_FILE = re.compile(r"[\w./*-]*[\w*]\.[a-z]\w{0,5}\b")
_FILLER = frozenset(terms("key core main important detail available common project code"))


@dataclass(frozen=True)
class _Waiting:
    """A trimmed section, and what calls for it."""

    piece: StandingPiece
    subject: frozenset[str]  # the terms of its heading
    terms: frozenset[str]  # of what was left out, that are rare in the rest of the file
    names: frozenset[str]  # identifiers
    paths: tuple[str, ...]  # globs


def brought_back(call: Call, plan: Plan, inventory: Inventory) -> Iterator[Injection]:
    if plan.standing is None:
        return
    conversation = call.conversation
    shortened, sections = _trimmed(inventory, plan.standing)
    uses = list(conversation.tool_uses(conversation.newest))
    shown = set(plan.shown)
    for use in uses:
        for piece in inventory.called.get(use.call.name, ()):
            if piece.ref in shortened and item_of(piece) not in shown:
                shown.add(item_of(piece))
                lead = f"[Killick had shortened the tool {piece.name}. Its full definition:]"
                yield _injection(use.result_at[0], piece, lead)
    sections = [section for section in sections if item_of(section.piece) not in shown]
    if sections and (place := _place(call, uses)) is not None:
        for piece in _called_for(sections, call.prompt, _touched(uses))[:MOST_SECTIONS]:
            lead = f"[From {piece.source}, a section that Killick had shortened above:]"
            yield _injection(place, piece, lead)


def item_of(piece: StandingPiece) -> str:
    return f"standing:{piece.ref}"


def _injection(message: int, piece: StandingPiece, lead: str) -> Injection:
    return Injection(message, _KINDS[piece.kind], f"{lead}\n{piece.text}", (item_of(piece),))


def _place(call: Call, uses: Sequence[ToolUse]) -> int | None:
    conversation = call.conversation
    if call.prompt:
        return conversation.latest_prompt
    return uses[-1].result_at[0] if uses else None


def _touched(uses: Sequence[ToolUse]) -> list[str]:
    done = (action for use in uses for action in actions(use.call))
    return [a.path for a in done if a.path and (a.verb is Verb.READ or a.verb.changes)]


def _called_for(sections: list[_Waiting], prompt: str, touched: list[str]) -> list[StandingPiece]:
    """The most wanted first."""
    asked, names = frozenset(terms(prompt)), frozenset(_CODE_NAME.findall(prompt))
    paths = [f"/{path}" for path in (*touched, *named_paths(prompt))]

    def need(section: _Waiting) -> float:
        by_heading = len(section.subject & asked) / len(section.subject) if section.subject else 0
        by_path = any(fnmatch(path, glob) for glob in section.paths for path in paths)
        signs = (by_heading > 0.6, by_path, bool(section.names & names))
        return sum(signs) + len(section.terms & asked) / SHARED_TERMS

    ranked = sorted(((need(s), s.piece) for s in sections), key=lambda pair: -pair[0])
    return [piece for score, piece in ranked if score >= 1]


@lru_cache(maxsize=16)
def _trimmed(inventory: Inventory, standing: Standing) -> tuple[set[str], list[_Waiting]]:
    """The references of all that is shortened, and the sections among it."""
    refs = {trim.ref for trim in standing.trims if not trim.deferred and trim.saved > 0}
    sections = [piece for piece in inventory.pieces if piece.kind is PieceKind.SECTION]
    waiting = [piece for piece in sections if piece.ref in refs]
    vocabularies = [frozenset(terms(piece.text)) for piece in sections] if waiting else []
    return refs, [_waiting(piece, vocabularies) for piece in waiting]


def _waiting(piece: StandingPiece, vocabularies: list[frozenset[str]]) -> _Waiting:
    heading = piece.name.rpartition(" > ")[2]
    kept = set(piece.short.split("\n"))
    left_out = "\n".join(line for line in piece.text.split("\n") if line not in kept)
    words = _FOLDER.sub("", heading)
    subject = frozenset(terms(OF_REFERENCE.sub("", words))) - _FILLER
    if len(subject) < 2:  # "Session Package" is not called for by every mention of a session
        subject = frozenset(terms(words)) - _FILLER
    rare = (term for term in set(terms(left_out)) if sum(term in v for v in vocabularies) <= 2)
    files = (f"*/{name.removeprefix('./')}" for name in _FILE.findall(left_out))
    folders = (f"*/{name.strip('./')}/*" for name in _FOLDER.findall(heading))
    names = frozenset(_CODE_NAME.findall(left_out))
    return _Waiting(piece, subject, frozenset(rare), names, (*dict.fromkeys(files), *folders))
