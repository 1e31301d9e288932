"""Token counts in OpenAI's o200k_base vocabulary, which ships with Killick.

Other providers count differently, so callers scale these by the usage that the provider reports.
"""

import binascii
import gzip
import hashlib
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from killick_core.errors import KillickError
from killick_core.memo import Memo

if TYPE_CHECKING:
    from tiktoken import Encoding

VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
VOCABULARY_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
SLICE = 8000  # merging is quadratic on unbroken runs, and a megabyte of spaces panics tiktoken

_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PIECES = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}",
    f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    r"\s*[\r\n]+",
    r"\s+(?!\S)",
    r"\s+",
)
_COUNTS = Memo[int](4)
_LOADING = threading.Lock()


def count_tokens(text: str) -> int:
    if not text:
        return 0
    # The same text comes back in other JSON, as when a cache marker moves off it.
    key = (len(text), hash(text))
    if known := _COUNTS.get(key):
        return known
    _COUNTS.age()
    encode = encoding().encode_ordinary
    slices = (text[at : at + SLICE] for at in range(0, len(text), SLICE))
    return _COUNTS.put(key, sum(len(encode(piece)) for piece in slices))


def encoding() -> "Encoding":
    with _LOADING:
        return _load()


@cache
def _load() -> "Encoding":
    from tiktoken import Encoding

    table = gzip.decompress(VOCABULARY.read_bytes())
    if hashlib.sha256(table).hexdigest() != VOCABULARY_SHA256:
        raise KillickError(f"{VOCABULARY} is damaged. Reinstall Killick.")
    tokens = map(binascii.a2b_base64, table.split()[::2])  # the file lists them in rank order
    ranks = {token: rank for rank, token in enumerate(tokens)}
    loaded = Encoding(
        "o200k_base", pat_str="|".join(_PIECES), mergeable_ranks=ranks, special_tokens={}
    )
    ranks.clear()  # tiktoken counts with a copy, and keeps these 30 MB only for pickling
    return loaded
