"""What the finders share: the names of secrets, and whether a value looks like one."""

import re
from collections.abc import Iterator, Mapping

REDACTED = "[REDACTED]"
# One search holds the interpreter's lock, and would stall the proxy's streams on a long text.
WINDOW, OVERLAP = 1 << 16, 1 << 14

Span = tuple[int, int]

NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|(?<![a-z])(?:pw|psk)|secret(?:[_-]?key(?:_base)?)?|token"
    r"|(?:(?<=[_.-])|(?<=store)|(?<=key)|(?<=ssh)|(?-i:(?<=[a-z])(?=P)))pass\b"
    r"|credentials?|\bcreds|(?<=_)(?:salt|pat)\b|pepper\b|(?-i:(?<=[A-Z]_)KEY)"
    r"|(?:api|access|private|signing|encryption|master|account|licen[sc]e|app|auth|client|admin"
    r"|service|subscription|functions|shared|server|role|hmac|aes|jwt|consumer|write)[ _-]?key)"
)
# DB_PASSWORD_PROD is a secret and PASSWORD_FILE is not: the last word decides.
_ABOUT = (
    "url uri file path dir name id type kind ttl length len size count limit usage budget cost max "
    "min at in time timeout seconds ms days expiry expires expiration header field label ref env "
    "var policy regex re pattern prompt error message text hint placeholder prefix endpoint host "
    "port hash digest arn version format mode enabled required provider store source helper stdin "
    "input param index data info scope user username email command key algorithm"
)
SUFFIX = (
    rf"(?:(?![\w.-]{{0,40}}?(?:[_.-]|(?-i:(?=[A-Z])))(?:{_ABOUT.replace(' ', '|')})s?(?![\w-]))"
    r"(?:(?:[_-]{1,2}[a-z\d]{1,16}+){1,3}|(?-i:[A-Z][a-z]{2,12}+)|\d{1,2}))"
)
STRING_PREFIX = r"""(?i:[bfru@]|[bf]r|r[bf])(?=["'])"""  # as in b"…"
QUOTED = rf"""(?:(?:{STRING_PREFIX})?(?:"[^"\n]+"|'[^'\n]+')|\\+"[^"\\\n]+\\+"|“[^”\n]+”)"""
VALUE = rf"""(?P<secret>{QUOTED}|`[^`\n]+`|[^\s"'`]*[^\s"'`.,;)\\])"""

_REFERENCE = re.compile(
    r"[<{\[~(]|[*_.xX•…-]+$|\$(?!\d+[A-Za-z]|[A-Za-z]+(?:\d+[a-z]|\d{3}))|%(?!\w{7,}$)|#\{|\\n"
    r"|\.{0,2}/(?![\w/+]{39}$)|[A-Z]+(?:_[A-Z]+)+$|[A-Za-z_.:&]+[(\[{](?![!@#%^])|[a-z_]+(?:\.[A-Za-z_]+)+$"
    r"|(?:[A-Za-z_]\w*\.)+[A-Za-z_]\w*\(|https?://|(?i:your[ _-])|.*(?:\.\.\.|…|xxxxxx)$"
    r"|(?i:(?:&?str|string|int|bool|bytes|none|null|nil|true|false|any|undefined):?$)"
)
_PROSE = re.compile(
    r"(?i)(?:[a-z]+(?:ed|ing|ly)|in|on|at|a|an|the|my|our|not|no|never|always|still|too|only|now"
    r"|kept|set|sent|read|wrong|correct|empty|optional|in?valid|valid|weak|same|be|it|that|this"
    r"|yes|n/a|see|ask)$"
)
_PREFIX = re.compile(STRING_PREFIX)
_NAMED = rf"(?i)(?P<name>{NAME}|^(?:pass|key|pin)){SUFFIX}?s?$"


def unquoted(value: str) -> str:
    prefix = _PREFIX.match(value)
    return value[prefix.end() if prefix else 0 :].strip("\"'`\\“”")


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret, as a variable, a path or a type does."""
    return not value or _REFERENCE.match(value) is not None


def is_prose(value: str) -> bool:
    return _PROSE.match(value) is not None


def looks_random(value: str) -> bool:
    if len(value) < 7 or " " in value:
        return False
    if any(map(str.isdigit, value)):
        return any(map(str.isalpha, value))
    # With no digit, a generated value changes case far more often than a name in camel case.
    return len(re.findall("[a-z][A-Z]", value)) > len(value) / 5 and len(value) >= 12


def is_secret_called(label: str, value: str) -> bool:
    """Whether `value` is a secret, given all of the name that it is filed under."""
    if len(value) < 4 or is_placeholder(value) or not (named := re.search(_NAMED, label)):
        return False
    if named["name"].lower() == "key":
        return looks_random(value) and len(value) >= 16
    is_password = named["name"].lower().startswith("p")
    return looks_random(value) or (is_password and " " not in value and not is_prose(value))


class Patterns:
    """Patterns with a `secret` group, each keyed by signs of which a text must hold one.

    Looking for a sign is far quicker than matching, and a pattern is compiled only when needed.
    """

    def __init__(self, by_signs: Mapping[str, str]) -> None:
        self._patterns = [(signs.split("|"), pattern) for signs, pattern in by_signs.items()]

    def matches(self, text: str, lower: str) -> Iterator[re.Match[str]]:
        for signs, pattern in self._patterns:
            if any(sign in lower for sign in signs):
                for start in range(0, len(text), WINDOW):
                    found = re.compile(pattern).finditer(text, start, start + WINDOW + OVERLAP)
                    yield from (match for match in found if match.start() < start + WINDOW)
