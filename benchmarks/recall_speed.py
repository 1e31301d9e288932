"""How long recall takes in a large store, from the prompt's text to the hits, embedding included.

    uv run python benchmarks/recall_speed.py DATA/rules DATA/locomo

Each memory joins two texts of the given sets. Embedding 100,000 of them would take many minutes,
so its vector is the sum of those two texts' real vectors. The queries are the sets' own, and
a long prompt is thirty texts.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from killick_core.settings.load import load_settings
from memory.index.hybrid import quantised
from memory.recall.ranking import Searcher
from memory.store.corpus import MemoryCorpus
from memory.store.records import Memory

PROJECT = "/benchmark"
TEXTS, QUERIES = 1500, 300


def sample(folders: list[Path], pattern: str, field: str, count: int) -> list[str]:
    paths = [path for folder in folders for path in sorted(folder.glob(pattern))]
    rows = [json.loads(line)[field] for path in paths for line in path.read_bytes().splitlines()]
    return random.Random(0).sample(rows, min(count, len(rows)))


def fill(searcher: Searcher, texts: list[str], vectors: np.ndarray, count: int) -> None:
    pairs = np.random.default_rng(count).integers(len(texts), size=(count, 2))
    for batch in np.array_split(pairs, count // 1000 + 1):
        stored = searcher.store.put(Memory(f"{texts[a]} {texts[b]}", PROJECT) for a, b in batch)
        packed = (quantised(vectors[a] + vectors[b]).tobytes() for a, b in batch)
        fingerprint = searcher.embedder.model.fingerprint
        MemoryCorpus(searcher.store, PROJECT).keep_vectors(
            {m.key: fingerprint + vector for m, vector in zip(stored, packed, strict=True)}
        )


def narrowing_recall(index, queries: list[str]) -> float:
    """The share of the ten truly nearest rows that survive narrowing by signs."""
    [segment], kept = index.segments, []
    for query in queries:
        vector = index.model.embed_query(query)
        blocks = (block.astype(np.float32) for block in np.array_split(segment.vectors, 50))
        cosines = np.concatenate([b @ vector / np.linalg.norm(b, axis=1) for b in blocks])
        kept.append(np.isin(np.argsort(-cosines)[:10], segment.near(vector, 100)).mean())
    return float(np.mean(kept))


def measure(searcher: Searcher, settings, queries: list[str]) -> str:
    walls, cpus = [], []
    for query in queries:
        wall, cpu = time.perf_counter(), time.thread_time()
        searcher.search(PROJECT, query, settings.retrieval)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.thread_time() - cpu)
    wall, cpu = (np.quantile(times, (0.5, 0.95)) * 1000 for times in (walls, cpus))
    return f"p50 {wall[0]:.1f} ms, p95 {wall[1]:.1f} ms (CPU {cpu[0]:.1f}, {cpu[1]:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    arguments = parser.parse_args()
    texts = sample(arguments.folders, "*.memories.jsonl", "text", TEXTS)
    queries = sample(arguments.folders, "*.queries.jsonl", "query", QUERIES)
    long_prompts = [" ".join(texts[at : at + 30]) for at in range(0, len(texts), 25)]
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(Path(home))
        searcher = Searcher(Path(home), settings)
        if not (model := searcher.embedder.wait()):
            raise SystemExit(f"no embedding model: {searcher.embedder.problem}")
        vectors, filled = np.array([model.embed(text) for text in texts]), 0
        for size in sorted(arguments.sizes):
            fill(searcher, texts, vectors, size - filled)
            filled, started = size, time.thread_time()
            index = searcher.index(PROJECT).build()
            print(f"{index.size} memories, indexed in {time.thread_time() - started:.1f} s of CPU")
            print(f"  recall: {measure(searcher, settings, queries)}")
            print(f"  long prompts: {measure(searcher, settings, long_prompts)}")
            [added] = searcher.store.put([Memory("One more.", PROJECT)])
            print(f"  just after a write: {measure(searcher, settings, queries[:1])}")
            searcher.store.forget(added)
            print(f"  nearest ten kept by narrowing: {narrowing_recall(index, queries[:40]):.3f}")


if __name__ == "__main__":
    main()
