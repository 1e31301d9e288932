"""Plays a match through the compactor alone, with no server, store or memory."""

import json
from pathlib import Path

from benchmarks.replay.match import Match
from killick_core.model.call import Call, Speaker
from killick_core.model.plan import Plan
from killick_core.model.view import forwarded_tokens
from killick_core.settings import Settings
from proxy.dialects import dialect_for
from proxy.dialects.document import Document
from proxy.dialects.render import render
from proxy.features import Situation
from proxy.features.compactor import Compactor
from proxy.http.routing import service_of
from proxy.stores import Stores


def play_in_process(match: Match, home: Path, settings: Settings) -> None:
    dialect, compactor = dialect_for(match.dialect.path), Compactor(Stores(home))
    headers = match.dialect.headers(match.recording)
    plan, carried, scale, last_call = Plan(), 0.0, 1.0, None
    for request in match.requests():
        document = Document(dialect, json.dumps(request).encode())
        call = Call(
            document.conversation,
            Speaker.TOOL_ROUND,
            settings,
            match.now,
            service_of(dialect).billing,
            match.model,
            agent="unknown",
            session=match.recording.session_id,
            token_scale=scale,
        )
        idle = None if last_call is None else match.now - last_call
        planned = compactor.compact(call, plan, Situation(idle, carried))
        plan, carried, last_call = planned.plan, planned.carried, match.now
        _, usage = match.answer(json.loads(render(document, plan)), headers)
        scale = usage.input / forwarded_tokens(document.conversation, plan)
