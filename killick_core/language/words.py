"""Words, for comparing texts and for searching them."""

import re
import threading
import unicodedata
from collections.abc import Set
from functools import lru_cache

import snowballstemmer

# Scripts written without spaces, and Hangul, whose particles stick to their words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Combining marks, which `\w` leaves out although they are part of a word.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(f"[{_UNSPACED}]+|(?:[^\\W_{_UNSPACED}]|[{_MARKS}])+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# Function words, which would otherwise make junk pairs with the words around them.
_PARTICLES = re.compile(
    "我们|为什么|什么|怎么|如何|[这那哪一]个|哪些|可以|应该|[的了是吗呢我你请]|[ぁ-ゖ]+"
)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f]")
_URL = re.compile(r"\b[a-z][a-z0-9+]{1,12}://\S+")
_PATH_LIKE = re.compile(r"(?<![\w./\\-])[\w-]*+(?:[/\\]|\.(?=[\w./\\]))[\w./\\-]*")
_EXTENSION = re.compile(r"\w\w\.[A-Za-z][A-Za-z0-9]{0,5}$|^\.[a-z]{3,}$|^\w\.[a-z]{2,3}$")

_STOPWORDS = """
    a about above actually after again all also am an and any anything are aren as at be because
    been before being below between both btw but by can cannot could couldn did didn do does doesn
    doing don down during each else etc even few for from further get got had hadn has hasn have
    haven having he hello her here hers hey hi him his hmm how i if in into is isn it its itself
    just kind know let lets like ll many maybe me might more most much must my myself nah no nope
    nor not now of off oh ok okay on once only or other our ours out over own please pls re really
    same shall she should shouldn so some something such sure tell than thank thanks that the their
    theirs them then there these they thing things think this those though through to too under
    until up us ve very want was wasn we well were weren what when where whether which while who
    whom whose why will with won would wouldn yeah yep yes yet you your yours yup
    al como con cual cuál cómo de del el en es esta este la las lo los para por que qué se un una
    au avec ce dans des du est et le les nous pour quel quelle qui sur une vous
    auf das dem den der die ein eine für ist mit und welche welchen wie wir zu
    da das dos em na não os qual um uma che di il
    для из как какой мы на не по что это
"""
STOPWORDS = frozenset(_STOPWORDS.split())

_ENGLISH, _RUSSIAN = map(snowballstemmer.stemmer, ("english", "russian"))
_ENGLISH.maxCacheSize = _RUSSIAN.maxCacheSize = 0  # `_terms_of` has its own
_STEMMING = threading.Lock()  # a stemmer has state


def words(text: str) -> frozenset[str]:
    """The lowercase words of a text. Unspaced scripts give their pairs of characters."""
    runs = _WORD.findall(unicodedata.normalize("NFKC", text).lower())
    return frozenset(word for run in runs for word in _split_unspaced(run))


def terms(text: str) -> list[str]:
    """The informative words in order, stemmed and without accents.

    An identifier gives its parts too, so `parseConfig` matches "config parsing".
    """
    runs = _WORD.findall(unicodedata.normalize("NFKC", text))
    return [term for run in runs for term in _terms_of(run)]


def content_words(text: str) -> list[str]:
    """The informative words in order, as they were written."""
    return [word for word in _WORD.findall(text) if word[1:] and word.lower() not in STOPWORDS]


def jaccard(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def containment(part: Set[str], whole: Set[str]) -> float:
    """How much of `part` is in `whole`. Unlike Jaccard, it does not fall as `whole` grows."""
    return len(part & whole) / len(part) if part else 0.0


def named_paths(text: str, limit: int = 10) -> list[str]:
    """The words that have a slash or an extension, without `:line:column`, and no URLs."""
    found: dict[str, None] = {}
    for token in _PATH_LIKE.findall(_URL.sub(" ", text) if "://" in text else text):
        path = token.replace("\\", "/").rstrip("./-").removeprefix("./")
        if ("/" in path or _EXTENSION.search(path)) and any(map(str.isalpha, path)):
            found[path] = None
            if len(found) == limit:
                break
    return list(found)


def _split_unspaced(run: str) -> list[str]:
    if len(run) > 2 and _IS_UNSPACED(run):
        return [run[at : at + 2] for at in range(len(run) - 1)]
    return [run]


@lru_cache(maxsize=1 << 15)
def _terms_of(run: str) -> tuple[str, ...]:
    if _IS_UNSPACED(run):
        pieces = [piece for piece in _PARTICLES.split(run) if piece[1:]]
        return tuple(pair for piece in pieces for pair in _split_unspaced(piece))
    humps = _HUMP.findall(run) if run.isascii() and run.isalpha() else []
    spellings = [run, *humps] if len(humps) > 1 and min(map(len, humps)) > 1 else [run]
    informative = (w for w in map(str.lower, spellings) if w[1:] or w.isdigit())
    kept = [word for word in informative if word not in STOPWORDS]
    with _STEMMING:
        if "а" <= run[0].lower() <= "я":
            return tuple(_RUSSIAN.stemWords(kept))
        return tuple(_ENGLISH.stemWords(list(map(_unaccented, kept))))


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))
