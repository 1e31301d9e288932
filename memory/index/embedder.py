"""The local embedding model: fetched once, loaded in the background, shared by the process."""

import atexit
import hashlib
import logging
import os
import threading
import time
from concurrent.futures import Future, wait
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from killick_core.background import spawn
from killick_core.errors import KillickError
from killick_core.language.words import content_words
from killick_core.local.files import valid_text
from killick_core.local.home import write_private
from killick_core.settings.memory import EmbeddingSettings
from memory.index import runtime

Vector = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
MODEL_NAMES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TEXT_TOKENS = 256
QUERY_TOKENS = 64  # the agent is waiting, and time grows with length
RETRY_SECONDS = 600

log = logging.getLogger(__name__)

# Exiting while another thread is inside onnxruntime aborts the process, so wait for that.
_LOADING = threading.Lock()
atexit.register(_LOADING.acquire, timeout=3)


class EmbeddingError(KillickError):
    """The model cannot be downloaded or loaded."""


class Model:
    """A sentence-transformers model in ONNX form."""

    def __init__(self, folder: Path) -> None:
        weights = next((folder / n for n in MODEL_NAMES if (folder / n).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise EmbeddingError(f"{folder} should hold tokenizer.json and model.onnx")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_cpu_mem_arena = False  # it would hold 10 MB between texts
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self.fingerprint = bytes.fromhex(_sha256(weights))[:4]
        # Memories and documents are searched with the same prompt, which is embedded once.
        self.embed_query = lru_cache(maxsize=8)(self._embed_query)
        self.dimensions = len(self.embed(""))

    def embed(self, text: str) -> Vector:
        """A unit vector. There are no batches: a quantised model's output varies with them."""
        ids = self._encode(text[: TEXT_TOKENS * 8])
        return self._run(ids[:-1][: TEXT_TOKENS - 1] + ids[-1:])

    def _embed_query(self, text: str) -> Vector:
        """A long prompt loses its function words and punctuation, and then its middle."""
        half = QUERY_TOKENS // 2
        if len(text.split()) > QUERY_TOKENS or len(ids := self._encode(text)) > QUERY_TOKENS:
            words = content_words(text)
            ids = self._encode(" ".join(words[:half] + words[half:][-half:]))
        return self._run(ids[:half] + ids[half:][-half:])

    def _encode(self, text: str) -> list[int]:
        readable = valid_text(text)
        return list(self._tokenizer.encode(readable, padding=None, truncation=None).ids)

    def _run(self, ids: list[int]) -> Vector:
        row = np.array([ids], np.int64)
        feed = {"input_ids": row, "attention_mask": row * 0 + 1, "token_type_ids": row * 0}
        [states, *_] = self._session.run(None, {name: feed[name] for name in self._inputs})
        mean = states[0].mean(axis=0) if states.ndim == 3 else states[0]
        vector: Vector = (mean / max(np.linalg.norm(mean), 1e-9)).astype(np.float32)
        return vector


class Embedder:
    """Holds the model once it is ready. Until then `model` is None, and keywords serve."""

    def __init__(self, home: Path, settings: EmbeddingSettings) -> None:
        self.model: Model | None = None
        self.problem = ""  # why the last attempt failed
        self._home = home
        self._settings = settings
        self._lock = threading.Lock()
        self._loader: Future[None] | None = None
        self._retry_at = 0.0

    @property
    def state(self) -> Literal["ready", "loading", "off"]:
        if self.model:
            return "ready"
        return "loading" if self._settings.enabled and not self.problem else "off"

    def start(self) -> None:
        """Begin to load, and return at once. After a failure, a later call tries again."""
        with self._lock:
            busy = self._loader and not self._loader.done()
            due = self._settings.enabled and time.monotonic() >= self._retry_at
            if due and not self.model and not busy:
                self._loader = spawn("loading the embedding model", self._load)

    def wait(self, seconds: float | None = None) -> Model | None:
        """The model, or None if it is turned off, cannot be had (see `problem`) or is late."""
        self.start()
        if self._loader:
            wait([self._loader], seconds)
        return self.model

    def _load(self) -> None:
        try:
            if not runtime.is_installed():
                raise EmbeddingError(runtime.MISSING)
            folder = self._settings.folder
            found = Path(folder).expanduser() if folder else download(self._home)
            with _LOADING:
                self.model = Model(found)
            self.problem = ""
        except Exception as error:  # the native libraries raise bare ones
            self.problem = str(error).partition("\n")[0] or type(error).__name__
            self._retry_at = time.monotonic() + RETRY_SECONDS
            log.info("no embedding model, so recall uses keywords alone: %s", self.problem)


# The process's one embedder. It does nothing until `start` or `wait`.
shared_embedder = cached({}, lock=threading.Lock())(Embedder)


def model_folder(home: Path) -> Path:
    return home / "models" / REPOSITORY.rpartition("/")[2]


def download(home: Path) -> Path:
    """Fetch whichever of the model's files is missing or damaged."""
    folder = model_folder(home)
    for name, digest in FILES.items():
        path = folder / name
        if not path.is_file() or _sha256(path) != digest:
            content = _fetch(name)
            if hashlib.sha256(content).hexdigest() != digest:
                raise EmbeddingError(f"the downloaded {name} is not the one that Killick expects")
            write_private(path, content)
    return folder


def _fetch(name: str) -> bytes:
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Not through the environment, which agents inherit. Xet would log outside Killick's home.
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    disable_progress_bars()  # the terminal is the agent's
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        with TemporaryDirectory() as cache:  # unless forced, it retries for 25 s when offline
            path = hf_hub_download(
                REPOSITORY, name, cache_dir=cache, token=False, force_download=True
            )
            return Path(path).read_bytes()
    except Exception as error:  # its errors have no common base
        raise EmbeddingError(f"cannot download {REPOSITORY}: {error.__cause__ or error}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
