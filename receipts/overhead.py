"""What each piece of standing context cost, when it was last used, and how to shed it.

`overhead_for` gives the figures of `killick overhead`, with the fields of its JSON.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from killick_core.agents import agent_named
from killick_core.agents.tools import split_name
from killick_core.model.standing import PieceKind
from killick_core.settings.standing import StandingSettings
from receipts.entries import EventKind, Figures
from receipts.ledger import Ledger
from receipts.reading import Account, Scope, StandingCalls, read_account, read_offers
from receipts.standing_records import Size, read_sizes
from receipts.summary import iso_time, percent_of

SERVER, ADDITION = "mcp_server", "killick_addition"  # kinds of piece that only this report has
SETTINGS = {
    'standing.shorten = "mcp"': (PieceKind.MCP_TOOL,),
    'standing.shorten = "all"': (PieceKind.TOOL, PieceKind.SKILL, PieceKind.SUBAGENT),
    "standing.instructions_on_demand = true": (PieceKind.SECTION,),
}


@dataclass(frozen=True)
class Spent:
    percent: float  # of the period's bill
    usd: float | None


@dataclass(frozen=True)
class PieceCost:
    kind: str  # a `PieceKind`, `mcp_server` for the sum of its tools, or `killick_addition`
    name: str
    source: str
    agent: str
    tokens: int  # as the agent sends it
    sent_tokens: int  # as it was last forwarded
    cost: Spent
    last_used: str | None
    never_used: bool
    shed: str


@dataclass(frozen=True)
class SettingSaving:
    """Over the same calls, before anything is brought back. Each adds to those above it."""

    setting: str
    on: bool
    pieces: int
    tokens: int  # of a call, on average
    saving: Spent


@dataclass(frozen=True)
class Overhead:
    since: str | None
    sessions: int
    requests: int
    tokens: int  # of a call, on average
    cost: Spent
    never_used: int  # of the pieces that can be shed, so not the shell or the editor
    never_used_cost: Spent
    pieces: list[PieceCost]  # the costliest first
    settings: list[SettingSaving]


@dataclass
class _Sum:
    size: Size  # the latest
    cost: float = 0.0


@dataclass
class _Saving:
    keys: set[str] = field(default_factory=set)
    tokens: int = 0
    cost: float = 0.0


def overhead_for(home: Path, settings: StandingSettings, scope: Scope) -> Overhead:
    with closing(Ledger(home)) as ledger:
        account, offers = read_account(ledger, scope), read_offers(ledger, scope)
        last_uses = ledger.standing.last_uses(scope.project) if offers else {}
        places = {(offer.project, offer.agent) for offer in offers}
        used = {place: ledger.standing.lately_used(*place) for place in places}
    sums, savings = _added_up(offers, used)
    figures, calls = account.figures, max(sum(offer.calls for offer in offers), 1)
    costs = [_piece(agent, each, last_uses, figures) for (agent, _), each in sums.items()]
    paid = zip(sums.values(), costs, strict=True)
    unused = [each.cost for each, piece in paid if piece.never_used and piece.shed]
    pieces = [*costs, *_servers(costs), *_additions(account)]
    return Overhead(
        since=None if scope.since is None else iso_time(scope.since),
        sessions=len(account.sessions),
        requests=figures.requests,
        tokens=sum(offer.tokens for offer in offers) // calls,
        cost=_spent(figures.standing_cost, figures),
        never_used=len(unused),
        never_used_cost=_spent(sum(unused), figures),
        pieces=sorted(pieces, key=lambda piece: (-piece.cost.percent, -piece.tokens, piece.name)),
        settings=[
            SettingSaving(
                name,
                settings.trims(kinds[0]),
                len(s.keys),
                s.tokens // calls,
                _spent(s.cost, figures),
            )
            for name, kinds in SETTINGS.items()
            for s in [savings[name]]
        ],
    )


def _added_up(
    offers: list[StandingCalls], used: dict[tuple[str, str], set[str]]
) -> tuple[dict[tuple[str, str], _Sum], dict[str, _Saving]]:
    sums: dict[tuple[str, str], _Sum] = {}
    savings = defaultdict[str, _Saving](_Saving)
    setting_of = {kind.value: name for name, kinds in SETTINGS.items() for kind in kinds}
    for offer in offers:
        price = offer.cost * offer.calls / max(offer.tokens, 1)  # of a token in each of the calls
        seen = Counter[str]()
        for size in read_sizes(offer.pieces):
            seen[size.key] += 1  # two sections may have one heading
            name = f"{size.key} {seen[size.key]}"
            each = sums.setdefault((offer.agent, name), _Sum(size))
            each.size, each.cost = size, each.cost + price * size.sent_tokens
            is_idle = size.key not in used[offer.project, offer.agent]
            if size.short_tokens and (is_idle or size.kind == PieceKind.SECTION):
                saving = savings[setting_of[size.kind]]
                tokens = size.tokens - min(size.short_tokens, size.sent_tokens)
                saving.keys.add(name)
                saving.tokens += tokens * offer.calls
                saving.cost += tokens * price
    return sums, savings


def _piece(
    agent: str, each: _Sum, last_uses: dict[tuple[str, str], float], figures: Figures
) -> PieceCost:
    size, used = each.size, last_uses.get((agent, each.size.key))
    return PieceCost(
        size.kind,
        size.name,
        size.source,
        agent,
        size.tokens,
        size.sent_tokens,
        _spent(each.cost, figures),
        last_used=None if used is None else iso_time(used),
        # Nothing shows whether the model heeded a section.
        never_used=used is None and size.kind != PieceKind.SECTION,
        shed=_how_to_shed(agent, size),
    )


def _how_to_shed(agent_name: str, size: Size) -> str:
    agent = agent_named(agent_name)
    if size.kind == PieceKind.SECTION:
        return "set standing.instructions_on_demand" if size.short_tokens else "edit the file"
    if not agent.switches:
        return "leave it out of the request"
    if size.kind == PieceKind.TOOL and not size.short_tokens:
        return ""  # the agent needs it
    kind = PieceKind.MCP_TOOL if size.kind == PieceKind.OWN_TOOL else size.kind
    switch = agent.switches.get(kind, 'set standing.shorten to "all"')
    return switch.format(name=size.name, server=size.source, tool=split_name(agent, size.name)[1])


def _servers(pieces: list[PieceCost]) -> Iterator[PieceCost]:
    servers = defaultdict[tuple[str, str], list[PieceCost]](list)
    for piece in pieces:
        if piece.kind == PieceKind.MCP_TOOL:
            servers[piece.agent, piece.source].append(piece)
    for (agent, server), tools in servers.items():
        dollars = [tool.cost.usd for tool in tools if tool.cost.usd is not None]
        switch = agent_named(agent).switches.get("server", "leave it out of the request")
        yield PieceCost(
            SERVER,
            server,
            "",
            agent,
            sum(tool.tokens for tool in tools),
            sum(tool.sent_tokens for tool in tools),
            Spent(round(sum(t.cost.percent for t in tools), 4), sum(dollars) if dollars else None),
            max((tool.last_used for tool in tools if tool.last_used), default=None),
            all(tool.never_used for tool in tools),
            switch.format(server=server),
        )


def _additions(account: Account) -> Iterator[PieceCost]:
    """Its size is that of an average session's."""
    if cost := -account.figures.by_injections:
        tokens = account.tally(EventKind.RECALL).stored_tokens // len(account.sessions)
        name, shed = "memory and documents", "set retrieval.enabled to false"
        spent = _spent(cost, account.figures)
        yield PieceCost(ADDITION, name, "", "", tokens, tokens, spent, None, False, shed)


def _spent(cost: float, figures: Figures) -> Spent:
    return Spent(percent_of(round(cost), figures.cost), figures.usd(round(cost)))
