"""Removing secrets from text before it is stored or shared."""

import re

REDACTED = "[REDACTED]"

_TOKENS = (
    r"sk-[\w-]{16,}",  # Anthropic, OpenAI, OpenRouter
    r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",  # Stripe
    r"(?:gh[pousr]|github_pat|hf|npm|gsk|dop_v1|shpat|lin_api|sbp)_[A-Za-z0-9]\w{19,}",
    r"(?:glpat|pypi|xai|xapp|xox[a-z])-(?=[\w-]*\d)[\w-]{16,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON web tokens
)
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|account|licen[sc]e)[ _-]?key)"
)
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|`[^`\n]+`|[^\s"'`]*[^\s"'`.,;)])"""

# Each of these is a secret wherever it stands.
_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z))",
        rf"(?<![\w-])(?P<secret>{'|'.join(_TOKENS)})",
        r"://[^\s/:@]*:(?P<secret>[^\s/]+)@",
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]+)",
        r"(?i)\b(?:bearer|authorization: *basic) +(?P<secret>(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,})",
    )
]
_ASSIGNED = re.compile(rf"""(?i)(?P<name>{_NAME})["']?(?:[ \t]*[:=]+>?[ \t]*){_VALUE}""")
_TOLD = re.compile(
    rf"(?i)(?P<name>{_NAME}|\bkey|\bpin|密码|密钥|パスワード|contraseña|passwort|mot de passe)"
    r"(?:(?: (?:for|of|to|on)(?: [\w.-]+){1,4}?)? (?:is|was|to|es|ist|est)(?: now)?:? |[是は： ] ?)"
    + _VALUE
)
_REFERENCE = re.compile(
    r"[$<{%\[/~]|[A-Z]+(?:_[A-Z]+)+$|[A-Za-z_.]+[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+$"
)
_NOT_A_VALUE = re.compile(r"(?i)(?:str|string|int|bool|bytes|none|null|nil|true|false|any)$")
_PROSE = re.compile(
    r"(?i)(?:\w+(?:ed|ing|ly)|in|on|at|a|an|the|my|our|not|no|never|always|still|too|only|now|kept"
    r"|set|sent|read|wrong|correct|empty|optional|in?valid|valid|weak|same|be|it|that|this)$"
)


def redact(text: str) -> str:
    """`text` with each key, token and password replaced by `[REDACTED]`. Idempotent."""
    for pattern in _CERTAIN:
        text = pattern.sub(_hide, text)
    text = _ASSIGNED.sub(lambda m: _hide(m) if _is_assigned_secret(m) else m[0], text)
    return _TOLD.sub(lambda m: _hide(m) if _is_told_secret(m) else m[0], text)


def _hide(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _is_assigned_secret(match: re.Match[str]) -> bool:
    value = match["secret"].strip("\"'`")
    if _REFERENCE.match(value) or _NOT_A_VALUE.match(value):
        return False
    if match["name"].lower().startswith("p"):
        return not _PROSE.match(value)
    return _looks_random(value) or len(value) >= 16


def _is_told_secret(match: re.Match[str]) -> bool:
    value, name = match["secret"].strip("\"'`"), match["name"].lower()
    if _REFERENCE.match(value):
        return False
    if name == "pin":
        return value.isdigit() and len(value) >= 4
    if name == "key":
        return _looks_random(value) and len(value) >= 20
    stated = match.string[: match.start("secret")].endswith((" is ", " is: ", " is now "))
    if name.startswith("pass") and stated:
        return not _PROSE.match(value)
    return _looks_random(value)


def _looks_random(value: str) -> bool:
    return len(value) >= 7 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
