import pytest

from memory.learn.proposals import accepted

ADVICE = "I'd go with Alembic for the schema migrations."
REASONED = "I recommend Alembic, since it reads SQLAlchemy's models."
LABELLED = "My recommendation: Alembic for the schema migrations."
OPTIONS = "**Option 1:** Store sessions in Redis\nFast.\n\n## Option 2 — Signed session cookies\n"


@pytest.mark.parametrize(
    ("before", "typed", "expected"),
    [
        (f"There are several tools. {ADVICE}", "yep, works for me", ADVICE),
        (ADVICE, "OK, go with your suggestion. Start with the orders table.", ADVICE),
        (REASONED, "sounds good, do it", REASONED),
        (LABELLED, "agreed", LABELLED),
        ("I recommend restarting because the cache is stale.", "ok", None),
        (ADVICE, "好的", ADVICE),
        (OPTIONS, "let's go with option 2", None),
        (OPTIONS, "Option 1 please", "Store sessions in Redis"),
        (OPTIONS, "option 3", None),
        (OPTIONS, "why option 1?", None),
        (OPTIONS, "yes", None),
        (f"{ADVICE} Want me to set it up?", "yes", ADVICE),
        (f"{ADVICE} Want me to run the tests first?", "yes", None),
        (ADVICE, "thanks", None),
        (ADVICE, "ok?", None),
        (ADVICE, "Sure. But not yet.", None),
        (f"{ADVICE} I recommend using Atlas for the seed data.", "yes", None),
        ("Should we use Redis or Memcached for the cache?", "yes", None),
        ("I recommend running the tests again.", "yes", None),
    ],
)
def test_only_one_clear_proposal_that_was_clearly_taken_counts(before, typed, expected):
    assert accepted(typed, before) == expected


@pytest.mark.parametrize(
    "typed",
    [
        "Ok. Use Atlas.",
        "Ok. Add Atlas.",
        "Ok. Let me think about it.",
        "Okay. What are the alternatives?",
        "Yes. We're going with Atlas.",
        "Sounds good. Switch to Atlas.",
        "Makes sense. I need to ask Dana.",
    ],
)
def test_an_assent_that_goes_on_to_ask_wait_or_choose_accepts_nothing(typed):
    assert accepted(typed, ADVICE) is None


def test_a_pick_that_is_asked_or_taken_back_accepts_nothing():
    assert accepted("Option 2?", OPTIONS) is None
    assert accepted("Option 2. Actually no, the first.", OPTIONS) is None


@pytest.mark.parametrize("typed", ["Ok.", "Ok. Go ahead.", "Yes. Add the first migration."])
def test_an_assent_alone_or_with_an_order_to_carry_on_accepts(typed):
    assert accepted(typed, ADVICE) == ADVICE
