"""A fold, as the provider sees it."""

import json
import math

from tests.support.apis import without_markers


def test_a_fold_keeps_the_cached_opening_and_survives_a_restart(agent, proxy, monkeypatch):
    monkeypatch.setattr("proxy.features.compactor.UNCACHED_CALLS", math.inf)  # none is reported
    talk = agent()
    talk.work(22, lines=200)
    seen = proxy.provider.seen
    full, fold, *_ = (n for n in range(1, len(seen)) if len(seen[n].raw) < len(seen[n - 1].raw))
    opening = seen[full].body["messages"]
    folded = seen[fold].body["messages"]

    assert without_markers(folded[: len(opening)]) == without_markers(opening)
    assert "cache_control" in json.dumps(folded[len(opening) - 1])
    before = without_markers(proxy.provider.last.body["messages"])
    proxy.restart()
    assert without_markers(talk.say("Thanks.").body["messages"])[: len(before)] == before
