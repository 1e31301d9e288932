"""The hybrid index and its live reload, with a small stand-in for the embedding model."""

import math
import pickle
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from rank_bm25 import BM25L, BM25Okapi

from killick_core.language.words import terms
from memory.index import hybrid, live
from memory.index.keywords import K1, B, Keywords, Postings, keyword_floor
from memory.index.live import LiveIndex
from memory.store.corpus import MemoryCorpus
from memory.store.records import Memory
from tests.support.fixtures import wait_until


class Model:
    """Gives each term a random direction, and synonyms the same one."""

    dimensions = 64

    def __init__(self, fingerprint=b"test"):
        self.fingerprint = fingerprint
        self.embedded = []

    def embed(self, text):
        self.embedded.append(text)
        return self.embed_query(text)

    def embed_query(self, text):
        seeds = [zlib.crc32(term.encode()) for term in terms(text.replace("automobile", "car"))]
        total = sum(np.random.default_rng(seed).normal(size=64) for seed in seeds)
        return (total / np.linalg.norm(total)).astype(np.float32)


@pytest.fixture
def embedder():
    return SimpleNamespace(model=Model())


@pytest.fixture
def following(store, embedder):
    following = LiveIndex(MemoryCorpus(store, "/p"), embedder)
    yield following
    following.stop()


def put(store, *texts, **fields):
    return [memory.key for memory in store.put(Memory(text, "/p", **fields) for text in texts)]


def widgets(count):
    return [f"widget{n} gadget{n % 7}" for n in range(count)]


@pytest.mark.parametrize("size", [1, 2, 3, 60])
def test_scores_are_those_of_get_scores_on_the_live_rows(size):
    texts = ["red car red door", "blue car", "", *(f"{w} door " * len(w) for w in widgets(57))]
    corpus = [terms(text) for text in texts[:size]]
    reference = BM25Okapi(corpus, k1=K1, b=B)
    reference.idf = BM25L(corpus).idf
    parts = [Postings([["red", "deleted"], *corpus[:2]]), Postings(corpus[2:])]
    ours = Keywords(parts, np.arange(size + 1) > 0)
    query = ["red", "car", "door", "gadget3", "deleted", "absent"]
    dead, *scores = ours.score(query).bm25
    assert scores == pytest.approx(reference.get_scores(query), rel=1e-5)
    assert dead == 0 < scores[0]


def test_the_keyword_floor_grows_with_the_store():
    assert [round(keyword_floor(size), 2) for size in (1, 20, 200)] == [0.05, 0.5, 0.93]


@pytest.mark.parametrize("exact_rows", [4000, 10])
def test_meaning_finds_what_keywords_cannot(store, following, monkeypatch, exact_rows):
    monkeypatch.setattr(hybrid, "EXACT_ROWS", exact_rows)
    monkeypatch.setattr(hybrid, "NARROWED_ROWS", 5)
    *_, car = put(store, *widgets(150), "car")
    following.build()
    best = following.search("automobile").matches[0]
    assert (best.key, best.keyword) == (car, 0)
    assert math.isclose(best.cosine, 1, abs_tol=0.001)


def test_a_patched_index_answers_as_a_rebuilt_one_does(store, following):
    put(store, *widgets(30))
    following.build()
    store.forget(store.memories("/p")[5])
    put(store, "gadget3 car", "widget9")
    patched = following.search("gadget3 widget9").matches
    assert patched == following.build().search("gadget3 widget9")


def test_two_builds_are_the_same_byte_for_byte(store, following, embedder):
    put(store, *widgets(100))
    first = pickle.dumps(following.build().segments)
    store.database.query("DELETE FROM vectors")
    assert pickle.dumps(LiveIndex(MemoryCorpus(store, "/p"), embedder).build().segments) == first


def test_keywords_serve_until_the_model_comes_and_vectors_are_made_once(store, following, embedder):
    model, embedder.model = embedder.model, None
    put(store, *widgets(30), "car")
    assert following.search("car").matches[0].cosine is None
    embedder.model = model
    wait_until(lambda: any(m.cosine for m in following.search("automobile").matches))
    following.build()
    assert len(model.embedded) == 31
    embedder.model = Model(b"next")
    following.build()
    assert len(embedder.model.embedded) == 31


def test_a_failed_rebuild_keeps_the_old_index_and_admits_the_gap(
    store, following, monkeypatch, caplog
):
    [car] = put(store, "car")
    following.build()
    monkeypatch.setattr(live, "INDEXED_AT_ONCE", 5)
    monkeypatch.setattr(live, "BUILD_WAIT_SECONDS", 0)
    monkeypatch.setattr(following, "build", lambda: 1 / 0)
    put(store, *widgets(20))
    following.refresh()
    wait_until(lambda: "rebuilding an index" in caplog.text)
    results = following.search("car")
    assert (results.matches[0].key, results.complete) == (car, False)


def test_a_large_change_is_built_in_the_background(store, following, monkeypatch):
    monkeypatch.setattr(live, "INDEXED_AT_ONCE", 5)
    first, *_ = put(store, *widgets(40))
    wait_until(lambda: following.search("widget0").complete)
    assert following.search("widget0").matches[0].key == first


def test_the_answer_to_a_matching_question_rises(store, following, embedder):
    embedder.model = None
    [alone] = put(store, "The deploy went out on Tuesday evening.")
    turns = ("When did the billing deploy go out?", "That deploy went out on Monday evening.")
    _, answer = put(store, *turns, thread="chat")
    keys = [match.key for match in following.search("billing deploy").matches]
    assert keys.index(answer) < keys.index(alone)
