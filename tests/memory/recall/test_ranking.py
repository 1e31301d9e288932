import pytest

from killick_core.language.words import terms
from memory.index.hybrid import Match
from memory.recall.ranking import Hit, _Gate, _without_stragglers
from memory.store.records import Memory

NOTE = Memory("Nightly imports commit each batch to the audit ledger in Frankfurt.", "/p")


@pytest.mark.parametrize(
    ("prompt", "cosine", "keyword", "coverage", "matched", "clears"),
    [
        ("Where is the journal kept?", 0.35, 0, 0, 0, True),
        ("Where is the journal kept?", 0.25, 0, 0, 0, False),
        ("Why is the audit ledger slow and stale?", 0.25, 5, 0.4, 2, True),
        ("A long plan that names the audit ledger", 0.25, 5, 0.02, 2, False),
        ("commit the merge", 0.4, 2, 0.4, 1, False),
        ("commit", 0.4, 2, 1, 1, False),
    ],
)
def test_each_hit_needs_its_own_evidence(prompt, cosine, keyword, coverage, matched, clears):
    hit = Hit(NOTE, 1, Match(1, 1, cosine, keyword, coverage, matched, False), False)
    assert _Gate(0.31, 0.5, True, frozenset(terms(prompt))).clears(hit) == clears


def test_a_faint_likeness_is_dropped_beside_a_clear_answer():
    clear, faint, worded = (
        Hit(NOTE, 1, Match(1, 1, cosine, 0, 0, matched, False), False)
        for cosine, matched in ((0.7, 2), (0.33, 0), (0.33, 1))
    )
    assert _without_stragglers([clear, faint, worded]) == [clear, worded]
    assert _without_stragglers([faint]) == [faint]
