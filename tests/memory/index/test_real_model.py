"""The real embedding model, downloaded as for a user and kept in the developer's cache."""

import importlib
import os

import pytest
from platformdirs import user_cache_path

from memory.index import embedder

CACHE = user_cache_path("killick-tests")  # found before each test gets a throwaway HOME

# onnxruntime crashes if usearch was imported first, as tests with a stand-in model would do.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
importlib.import_module("onnxruntime")


@pytest.fixture(autouse=True)
def real_model(home, monkeypatch):
    try:
        folder = embedder.download(CACHE)
    except embedder.EmbeddingError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    monkeypatch.setenv("KILLICK_EMBEDDINGS__ENABLED", "true")
    monkeypatch.setenv("KILLICK_EMBEDDINGS__FOLDER", str(folder))


def test_the_real_model_finds_a_paraphrase_and_abstains(load, found):
    load(
        {"id": "db", "text": "We store everything in PostgreSQL."},
        {"id": "style", "text": "Indent with tabs."},
        {"id": "zh", "text": "我们决定使用 Redis 作为缓存"},
    )
    assert found("Which database did we pick?") == ["db"]
    assert found("缓存用什么？") == ["zh"]
    assert found("How long should bread rise?") == found("今天天气怎么样？") == []
