import json
from functools import partial

import pytest

from killick_core.model.plan import Injection
from proxy.features import compactor
from tests.compaction.script import Session, bash, code, noise, read
from tests.support.apis import without_markers


def run_until(session, epochs):
    while len(session.epochs) < epochs:
        session.use(noise(session.calls, 300), saying=f"Report {session.calls} agrees.")


def test_a_fold_leaves_all_before_its_join_as_it_was():
    session = Session()
    session.ask("Run every report.")
    run_until(session, 1)
    session.plan = session.plan.injecting(Injection(len(session.messages) - 1, "brief", "Rules."))
    before, covered = session.pieces(), session.plan.covers
    session.use(bash("git switch audit"))
    run_until(session, 2)
    assert session.plan.epoch.join == covered
    assert session.pieces()[: len(before)] == before
    assert "`git switch audit`" in session.view("state")
    assert all(f"Report {n} agrees." in session.view() for n in range(covered, session.calls))


def test_a_fold_does_not_repeat_a_file_that_was_read_again_unchanged():
    session = Session()
    session.ask("Mend cart.py.")
    session.use(read("cart.py", code("cart")))
    session.compact()
    session.use(read("cart.py", code("cart")), *(noise(seed, 150) for seed in range(4, 12)))
    session.fold()
    assert session.plan.epoch.join
    assert session.view().count("def cart_step_3(order):\n") == 1


def test_a_cache_without_markers_is_folded_only_while_it_still_has_the_join():
    session = Session()
    session.ask("Run every report.")
    run_until(session, 1)
    session.call = partial(session.call, now=session.terms.ttl_seconds + 1)
    run_until(session, 2)
    assert not session.plan.epoch.join


def test_a_cold_cache_or_a_pile_of_folds_brings_a_full_compaction():
    session = Session()
    session.ask("Run every report.")
    run_until(session, 8)
    assert "folds had piled up" in [epoch.reason for epoch in session.epochs if not epoch.join]
    run_until(session, 9)
    session.compact()
    assert not session.plan.epoch.join


@pytest.mark.parametrize(("system_markers", "folds"), [(2, True), (3, False)])
def test_the_one_spare_marker_keeps_the_join_cached(
    agent, proxy, provider, monkeypatch, system_markers, folds
):
    monkeypatch.setattr(compactor, "UNCACHED_CALLS", 99)  # the mock reports no cache reads
    claude = agent()
    plain = claude.body
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    claude.body = lambda: plain() | {"system": [block] * system_markers}
    claude.work(14, lines=400)

    sent = [seen.body["messages"] for seen in provider.seen]
    sizes = [len(seen.text) for seen in provider.seen]
    first, second = [n for n in range(1, len(sent)) if sizes[n] < sizes[n - 1]][:2]
    opening = sent[first]
    assert (without_markers(sent[second][: len(opening)]) == without_markers(opening)) is folds
    for messages in sent[first : second + 1] if folds else ():
        assert "cache_control" in json.dumps(messages[len(opening) - 1])
