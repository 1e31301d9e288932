"""FTS5 takes a whole Chinese, Japanese or Thai sentence for one word.

So each such character is stored between invisible separators, and a word is found as a phrase.
"""

import re

_SEPARATOR = "\u2063"
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]")


def spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(rf"{_SEPARATOR}\g<0>{_SEPARATOR}", text)


def unspaced(text: str) -> str:
    return text.replace(_SEPARATOR, "")
