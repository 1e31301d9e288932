"""Removing secrets from text before it is stored or shared."""

import re

REDACTED = "[REDACTED]"

# Each pattern is keyed by its signs, of which a text must hold one: looking for those is far
# quicker than matching.
_TOKENS = {
    "sk-": r"sk-[\w-]{16,}",  # Anthropic, OpenAI, OpenRouter
    "k_live k_test whsec_": r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",  # Stripe
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"(?:gh[pousr]|github_pat)_[A-Za-z0-9]\w{19,}",
    "hf_ npm_ gsk_ dop_v1_": r"(?:hf|npm|gsk|dop_v1)_(?=\w{0,60}[A-Z\d])[A-Za-z0-9]\w{19,}",
    "shpat_ lin_api_ sbp_": r"(?:shpat|lin_api|sbp)_[A-Za-z0-9]\w{19,}",
    "glpat- pypi- xai- xapp- xox": r"(?:glpat|pypi|xai|xapp|xox[a-z])-(?=[\w-]*\d)[\w-]{16,}",
    "akia asia": r"(?:AKIA|ASIA)[0-9A-Z]{16}",  # AWS
    "aiza ya29.": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",  # Google
    "sg.": r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    "eyj": r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON web tokens
}
_IN_CONTEXT = {
    "-----begin": r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z))",
    "://": r"://[^\s/:@\[]*:(?P<secret>[^\s/]+|(?!\d+/|\$|\{)[\w+=/]{1,100})@",
    "http": r"https?://(?P<secret>(?=[A-Za-z_-]*\d)[\w-]{20,})@",
    "key= sig= signature=": r"(?i)[?&](?:key|sig|[\w-]{0,20}signature)=(?P<secret>[\w%+/=-]{20,})",
    "cookie:": r"""(?i)\bcookie: *[\w.-]+=(?P<secret>[^\s"';]{12,}[^\n"']*)""",
    "</password </secret </token": r"(?i)<(?:password|secret|token)>(?P<secret>[^\s<$]+)</",
    "mysql mariadb": (
        r"""\b(?:mysql|mariadb)\w* (?:-\S+ (?:\w\S* )?){0,8}?-p["']?(?P<secret>[^\s"'$]+)"""
    ),
    "login sshpass": r"""\b(?:login|sshpass) (?:-u \S+ )?-p ["']?(?P<secret>[^\s"'$]+)""",
    "hooks": r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]+)",
    "bearer authorization": (
        r"(?i)\b(?:bearer|authorization: *basic) +(?P<secret>(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,})"
    ),
    "curl": r"""\bcurl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:]{1,80}:(?P<secret>[^\s"'$]+)""",
}
_LABEL_SIGNS = "pass pw secret token cred key pin 密码 密钥 パスワード contraseña пароль"
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?<=_)pass\b|pwd|\bpw|secret(?:_key_base)?|token"
    r"|credentials?|\bcreds|(?-i:(?<=[A-Z]_)KEY)"
    r"|(?:api|access|secret|private|signing|encryption|master|account|licen[sc]e)[ _-]?key)"
)
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|`[^`\n]+`|[^\s"'`]*[^\s"'`.,;)])"""

# Each of these is a secret wherever it stands.
_CERTAIN = [
    (signs.split(), re.compile(pattern))
    for signs, pattern in (
        *_IN_CONTEXT.items(),
        *((signs, rf"(?<![\w-])(?P<secret>{token})") for signs, token in _TOKENS.items()),
    )
]
_ASSIGNED = re.compile(rf"""(?i)(?P<name>{_NAME})["']?(?:[ \t]*[:=]+>?[ \t]*){_VALUE}""")
_TOLD = re.compile(
    rf"(?i)(?P<name>{_NAME}|\bkey|\bpin|密码|密钥|パスワード|contraseña|passwort|mot de passe"
    r"|пароль)(?:(?: (?:for|of|to|on)(?: [\w.-]+){1,4}?)? (?:is|are|was|to|es|ist|est)"
    r"(?: now)?:? |['’]s |[是は： ] ?)" + _VALUE
)
_REFERENCE = re.compile(
    r"[<{\[~]|\$(?!\d+[A-Za-z])|%(?!\w{7,}$)|/(?![\w/+]{39}$)|[A-Z]+(?:_[A-Z]+)+$"
    r"|[A-Za-z_.]+[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+$"
)
_NOT_A_VALUE = re.compile(r"(?i)(?:str|string|int|bool|bytes|none|null|nil|true|false|any)$")
_PROSE = re.compile(
    r"(?i)(?:\w+(?:ed|ing|ly)|in|on|at|a|an|the|my|our|not|no|never|always|still|too|only|now|kept"
    r"|set|sent|read|wrong|correct|empty|optional|in?valid|valid|weak|same|be|it|that|this)$"
)


def redact(text: str) -> str:
    """`text` with each key, token and password replaced by `[REDACTED]`. Idempotent."""
    lower = text.lower()
    for signs, pattern in _CERTAIN:
        if any(sign in lower for sign in signs):
            text = pattern.sub(_hide, text)
    if not (labels := [sign for sign in _LABEL_SIGNS.split() if sign in lower]):
        return text
    is_labelled = re.compile("|".join(labels)).search
    lines = text.split("\n")
    return "\n".join(_hide_labelled(line) if is_labelled(line.lower()) else line for line in lines)


def _hide_labelled(line: str) -> str:
    line = _ASSIGNED.sub(lambda m: _hide(m) if _is_assigned_secret(m) else m[0], line)
    return _TOLD.sub(lambda m: _hide(m) if _is_told_secret(m) else m[0], line)


def _hide(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _is_assigned_secret(match: re.Match[str]) -> bool:
    value = match["secret"].strip("\"'`")
    if _REFERENCE.match(value) or _NOT_A_VALUE.match(value):
        return False
    if match["name"] == "KEY":  # as in STRIPE_KEY, but also CACHE_KEY
        return _looks_random(value) and len(value) >= 16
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
    stated = match.string.endswith((" is ", " is: ", " is now "), 0, match.start("secret"))
    if name.startswith("pass") and stated:
        return not _PROSE.match(value)
    return _looks_random(value)


def _looks_random(value: str) -> bool:
    return len(value) >= 7 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
