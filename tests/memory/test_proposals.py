import pytest

from memory.proposals import accepted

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
        (OPTIONS, "let's go with option 2", "Signed session cookies"),
        (OPTIONS, "Option 1 please", "Store sessions in Redis"),
        (OPTIONS, "option 3", None),
        (OPTIONS, "why option 1?", None),
        (OPTIONS, "yes", None),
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
