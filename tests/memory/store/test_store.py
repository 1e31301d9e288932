"""The lifecycle, learning and forgetting, on real SQLite."""

import pytest

from killick_core.errors import KillickError
from killick_core.model.lifecycle import State, relevance_at, state_at
from killick_core.settings.memory import LifecycleSettings, MemorySettings
from memory.learn.extraction import Utterance
from memory.learn.learning import learn, remember
from memory.store import aging
from memory.store.records import Memory, Origin

RULES = LifecycleSettings()


def advance(store, turns, project="/p", session="s", rules=RULES):
    for _ in range(turns):
        aging.advance(store, project, session, rules)


def said(text, session="s", at=1000.0):
    return Utterance(text, "/p", session, "claude", at)


def texts(store):
    return sorted(memory.text for memory in store.memories("/p"))


@pytest.mark.parametrize("rules", [RULES, LifecycleSettings(fresh_turns=1, decay=0.5)])
def test_the_store_ages_a_memory_by_the_shared_rules_and_logs_each_change(store, rules):
    [memory] = store.put([Memory("Use tabs.", "/p")])
    for turn in range(1, 40):
        advance(store, 1, rules=rules)
        now = store.get("/p", memory.id)
        assert now.state is state_at(turn, 0, 0, rules)
        assert now.relevance == pytest.approx(relevance_at(turn, 0, 0, rules))
    assert [e.what for e in store.history(memory)] == ["added", "active", "dormant", "archived"]


def test_the_default_rules():
    states = [state_at(turn, 0, 0, RULES) for turn in range(40)]
    assert [states.index(state) for state in reversed(State)] == [0, 3, 15, 34]


def test_a_touch_revives_without_making_fresh(store):
    [memory] = store.put([Memory("Use tabs.", "/p")])
    advance(store, 40)
    store.touch([memory])
    advance(store, 12)
    assert store.get("/p", memory.id).state is State.ACTIVE
    advance(store, 1)
    assert store.get("/p", memory.id).state is State.DORMANT


def test_work_elsewhere_ages_only_user_wide_memories_and_never_pinned_ones(store):
    store.put([Memory("a", "/p"), Memory("b", None), Memory("c", None, pinned=True)])
    advance(store, 40, project="/other")
    states = {memory.text: memory.state for memory in store.memories("/p")}
    assert states == {"a": State.FRESH, "b": State.ARCHIVED, "c": State.ACTIVE}


def test_archiving_hides_a_fact_but_not_a_decision(store):
    learn(store, said("We decided to use Redis for caching. The port is 8000."))
    advance(store, 40)
    recallable = {memory.kind: memory.is_recallable() for memory in store.memories("/p")}
    assert recallable == {"decision": True, "fact": False}


def test_context_is_recalled_in_its_own_session_only(store):
    [learned] = learn(store, said("I'm working on the checkout redesign."))
    assert learned.memory.is_recallable("s") and not learned.memory.is_recallable("other")


def test_eviction_takes_the_most_faded_and_nothing_that_lasts(store):
    def fading(text, state, relevance):
        return Memory(text, "/p", "fact", lasting=False, state=state, relevance=relevance)

    store.put(
        [
            fading("fresh", State.FRESH, 1),
            fading("active", State.ACTIVE, 0.9),
            fading("less active", State.ACTIVE, 0.5),
            fading("archived", State.ARCHIVED, 0.05),
            Memory("decision", "/p", "decision", state=State.ARCHIVED, relevance=0.01),
        ]
    )
    aging.evict(store, "/p", "s", MemorySettings(max_items=3))
    assert texts(store) == ["active", "decision", "fresh"]
    aging.evict(store, "/p", "s", MemorySettings(max_items=1))
    assert texts(store) == ["decision"]


def test_a_restatement_touches_the_older_wording(store):
    learn(store, said("We decided to use Redis for caching."))
    [again] = learn(store, said("Remember that we use Redis for caching!", session="s2"))
    assert again.merged and again.memory.touches == 1
    assert texts(store) == ["We decided to use Redis for caching."]


def test_a_transcript_read_again_brings_nothing_back(store):
    turn = said("I prefer tabs for indentation.")
    [learned] = learn(store, turn, live=True)
    assert learn(store, said(turn.typed, session="a copy", at=turn.at + 3)) == []
    store.forget(learned.memory)
    assert learn(store, turn) == []
    assert len(learn(store, said(turn.typed, session="next week", at=turn.at + 600_000))) == 1


def test_an_older_statement_read_later_does_not_win(store):
    learn(store, said("The port is now 9000.", at=2000))
    learn(store, said("The port is 8000.", session="older", at=1000))
    assert texts(store) == ["The port is now 9000."]


def test_one_can_change_one_s_mind_back(store):
    for at, port in enumerate((8000, 9000, 8000)):
        learn(store, said(f"The port is {port}.", at=1000 + at), live=True)
    assert texts(store) == ["The port is 8000."]


def test_a_model_s_words_do_not_retire_the_user_s(store):
    remember(store, Memory("The port is 8000.", "/p"))
    remember(store, Memory("The port is now 9000.", "/p", origin=Origin.DERIVED))
    assert len(texts(store)) == 2


def test_the_rules_of_a_long_brief_are_not_learned_but_a_request_to_remember_is(store):
    brief = "Never revert the dirty files. " + "\n- Then do the next step. " * 80
    learn(store, said(f"{brief}Remember that releases happen on Tuesdays."))
    assert texts(store) == ["releases happen on Tuesdays."]


def test_a_statement_is_learned_from_a_long_ramble_or_beside_a_long_log(store):
    ramble, log = "I tried a few things this morning. " * 60, "ERROR no such table\n" * 900
    learn(store, said(f"{ramble}Never edit the lockfile by hand. {ramble}"))
    learn(store, said(f"{log}\n.env files must stay out of git."))
    assert set(texts(store)) == {
        "Never edit the lockfile by hand.",
        ".env files must stay out of git.",
    }


def test_superseding_is_reversible_and_cannot_loop(store):
    old, new = store.put([Memory("old", "/p"), Memory("new", "/p")])
    store.supersede(old, new)
    assert texts(store) == ["new"]
    with pytest.raises(KillickError, match="itself"):
        store.supersede(new, old)
    store.supersede(old, None)
    assert texts(store) == ["new", "old"]


def test_forgetting_a_session_or_a_project_leaves_the_rest(store):
    learn(store, said("I prefer tabs for indentation.", session="gone"))
    store.put([Memory("kept", "/p", id="1"), Memory("other", "/q", id="1"), Memory("mine", None)])
    assert store.forget_session("gone") == 1
    assert texts(store) == ["kept", "mine"]
    assert store.forget_project("/p") == 1
    assert texts(store) == ["mine"]
    assert store.get("/q", "1").text == "other"


@pytest.mark.parametrize("standing", ["pinned", "deliberate"])
def test_only_an_outright_statement_retires_what_was_pinned_or_deliberate(store, standing):
    store.put([Memory("The database is Postgres.", "/p", created_at=0, **{standing: True})])
    learn(store, said("Our database is SQLite."))
    assert len(texts(store)) == 2
    learn(store, said("We decided the database is MySQL.", at=2000))
    assert texts(store) == ["We decided the database is MySQL."]


def test_a_project_s_memory_cannot_supersede_a_user_wide_one(store):
    everywhere, local = store.put([Memory("tabs", None), Memory("spaces", "/p")])
    with pytest.raises(KillickError, match="user-wide"):
        store.supersede(everywhere, local)
    store.supersede(local, everywhere)
    assert [memory.id for memory in store.forget(everywhere)] == [local.id]
    assert texts(store) == ["spaces"]


FIRST, AGAIN = "We decided to use Postgres for orders.", "We chose Postgres for orders."


def everything_in(store):
    with store.database.transaction() as connection:
        return "\n".join(connection.iterdump())


def test_a_memory_passes_to_another_session_that_said_it(store):
    [first] = learn(store, said(FIRST, session="monday"))
    learn(store, said(AGAIN, session="friday", at=5000))
    assert store.forget_session("monday") == 1
    [left] = store.memories("/p")
    assert (left.id, left.text, left.session) == (first.memory.id, AGAIN, "friday")
    assert "monday" not in everything_in(store) and FIRST not in everything_in(store)
    store.forget_session("friday")
    assert "Postgres" not in everything_in(store)


def test_a_forgotten_restatement_keeps_nothing_alive(store):
    learn(store, said(FIRST, session="monday"))
    learn(store, said(AGAIN, session="friday", at=5000))
    remember(store, Memory(AGAIN, "/p", origin=Origin.DERIVED))
    assert store.forget_session("friday") == 1
    assert texts(store) == [FIRST] and AGAIN not in everything_in(store)
    store.forget_session("monday")
    assert texts(store) == []


@pytest.mark.parametrize(
    ("act", "text"),
    [
        (lambda store, _: remember(store, Memory(AGAIN, "/p")), AGAIN),
        (lambda store, memory: store.update(memory, text="Orders: MySQL"), "Orders: MySQL"),
        (lambda store, memory: store.update(memory, pinned=True), FIRST),
    ],
)
def test_what_the_user_added_edited_or_pinned_outlives_its_session(store, act, text):
    [first] = learn(store, said(f"By the way, remember: {FIRST}", session="monday"))
    act(store, first.memory)
    store.forget_session("monday")
    assert texts(store) == [text]
    assert "monday" not in everything_in(store) and "By the way" not in everything_in(store)


def test_forgetting_a_memory_or_a_project_erases_its_restatements(store):
    for forget in (store.forget, lambda _: store.forget_project("/p")):
        [first] = learn(store, said(FIRST, session="monday"), live=True)
        learn(store, said(AGAIN, session="friday"), live=True)
        forget(first.memory)
        assert "Postgres" not in everything_in(store)
