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
# A guide may mention a key's first and last lines, so what is between them must look like a key.
_BEGIN = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-*+"
_WHOLE_KEY = re.compile(rf"(?s)(?P<secret>{_BEGIN}(?P<body>(?:(?!-----).)*+)-++END[A-Z\s]+-----)")
_RANDOM_RUN = re.compile(r"\b(?=\w*[a-z])(?=\w*[A-Z]{2})\w{10,}", re.ASCII)
# Of a key with no last line, only what is shaped like the rest of one goes. Its lines may follow
# headers, or be quoted, escaped or numbered, and the last may be cut off.
_BASE64, _NO_DASHES, _GAP = "[A-Za-z0-9+/]", r"(?:(?!-----)[\s\S])", r"(?:\\+[rn]|[^\w+/-])"
_KEY_LINE = (
    rf"{_NO_DASHES}{{0,160}}?{_BASE64}{{60,}}=*"
    rf"|{_GAP}{{0,40}}+(?={_BASE64}{{0,60}}(?:\d|[A-Z]{{2}})){_BASE64}{{16,}}=*"
)
_PRIVATE_KEY = (
    rf"(?P<secret>{_BEGIN}(?:{_KEY_LINE})++"
    rf"(?:{_NO_DASHES}{{0,120}}-----END [A-Z ]{{0,40}}-----|{_GAP}{{1,40}}{_BASE64}+=+)?)"
)
_IN_CONTEXT = {
    "-----begin": _PRIVATE_KEY,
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
_STRING_PREFIX = re.compile(r"""(?i:[bfru@]|[bf]r|r[bf])(?=["'])""")  # as in b"…"
_VALUE = (
    rf"""(?P<secret>(?:{_STRING_PREFIX.pattern})?(?:"[^"\n]+"|'[^'\n]+')"""
    r"""|`[^`\n]+`|[^\s"'`]*[^\s"'`.,;)])"""
)

# Each of these is a secret wherever it stands.
_CERTAIN = [
    (signs.split(), re.compile(pattern))
    for signs, pattern in (
        *_IN_CONTEXT.items(),
        *((signs, rf"(?<![\w-])(?P<secret>{token})") for signs, token in _TOKENS.items()),
    )
]
_ASSIGNED = re.compile(
    rf"""(?i)(?P<name>{_NAME})(?P<owner> (?:for|of|on)(?: [\w.-]+){{1,4}}?(?=[*_`]{{0,3}}:))?"""
    r"""(?P<link>(?:["']|[*_`]{1,3})?[ \t]*+[:=]++>?(?:[*_]{1,2}(?=[ \t]))?[ \t]*+)"""
    r"(?!\w{0,30}?pass(?:word)?[:=] ?\w)" + _VALUE  # "creds for CI: password=…" has its own label
)
_TOLD = re.compile(
    rf"(?i)(?P<name>{_NAME}|\bkey|\bpin|\bpass|密码|密钥|パスワード|contraseña|passwort|пароль"
    r"|mot de passe)[*`]{0,3}(?:(?: (?:for|of|to|on)(?: [\w.-]+){1,4}?)?"
    r" (?:is|are|was|to|es|ist|est)(?: now)?:? |['’]s |[是は： ] ?|(?<=\b(?-i:[Pp]ass)): )" + _VALUE
)
# A word alone on the line after a colon, and what must come before that colon to make it a secret.
_BELOW = re.compile(
    r"(?m):\**\s{0,20}\n(?:```\w*\s{1,20})?[ \t]*+(?P<secret>[^\s(]*[^\s:,;.])\.?[ \t\r]*$"
)
_ABOVE = re.compile(
    rf"(?i)(?P<name>{_NAME})(?: (?:for|of)(?: [\w.-]+){{1,4}}?)?(?P<told> is)?[*`]{{0,2}}$"
)
_REFERENCE = re.compile(
    r"[<{\[~]|[*_]+$|\$(?!\d+[A-Za-z]|[A-Za-z]+(?:\d+[a-z]|\d{3}))|%(?!\w{7,}$)"
    r"|/(?![\w/+]{39}$)|[A-Z]+(?:_[A-Z]+)+$|[A-Za-z_.]+[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+$"
    r"|(?:[A-Za-z_]\w*\.)+[A-Za-z_]\w*\("
)
_NOT_A_VALUE = re.compile(r"(?i)(?:str|string|int|bool|bytes|none|null|nil|true|false|any):?$")
_PROSE = re.compile(
    r"(?i)(?:[a-z]+(?:ed|ing|ly)|in|on|at|a|an|the|my|our|not|no|never|always|still|too|only|now"
    r"|kept|set|sent|read|wrong|correct|empty|optional|in?valid|valid|weak|same|be|it|that|this)$"
)


def redact(text: str) -> str:
    """`text` with each key, token and password replaced by `[REDACTED]`. Idempotent."""
    text = _WHOLE_KEY.sub(lambda m: _hide(m) if _is_key(m["body"]) else m[0], text)
    lower = text.lower()
    for signs, pattern in _CERTAIN:
        if any(sign in lower for sign in signs):
            text = pattern.sub(_hide, text)
    if not (labels := [sign for sign in _LABEL_SIGNS.split() if sign in lower]):
        return text
    is_labelled = re.compile("|".join(labels)).search
    lines = _BELOW.sub(lambda m: _hide(m) if _is_secret_below(m) else m[0], text).split("\n")
    return "\n".join(_hide_labelled(line) if is_labelled(line.lower()) else line for line in lines)


def _hide_labelled(line: str) -> str:
    line = _ASSIGNED.sub(lambda m: _hide(m) if _is_assigned_secret(m) else m[0], line)
    return _TOLD.sub(lambda m: _hide(m) if _is_told_secret(m) else m[0], line)


def _hide(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _value(match: re.Match[str]) -> str:
    prefix = _STRING_PREFIX.match(match["secret"])
    return match["secret"][prefix.end() if prefix else 0 :].strip("\"'`")


def _is_key(body: str) -> bool:
    """Whether much of it is random, however its lines were wrapped, escaped or prefixed."""
    random = sum(map(len, _RANDOM_RUN.findall(body)))
    return random >= max(20, len("".join(body.split())) / 5)


def _is_assigned_secret(match: re.Match[str]) -> bool:
    value = _value(match)
    if _REFERENCE.match(value) or _NOT_A_VALUE.match(value):
        return False
    is_namesake = match.string.endswith(match["secret"], 0, match.end("name"))
    if is_namesake and value.endswith(match["name"]):
        return False  # a variable is handed on, as in `password=password`
    if match["name"] == "KEY":  # as in STRIPE_KEY, but also CACHE_KEY
        return _looks_random(value) and len(value) >= 16
    link, after = match["link"], match.string[match.end() : match.end() + 2]
    is_password = match["name"].lower().startswith("p")
    if match["owner"] or link.strip("\"' \t:=>"):  # a label in prose may open a description
        is_alone = not after.strip(". \r") or value != match["secret"]
        return _looks_random(value) or (is_password and is_alone and not _PROSE.match(value))
    if not is_password:
        return _looks_random(value) or len(value) >= 16
    # In `DB_PASSWORD=amazing` the word is no prose, though in `User(password=hashed)` it is a name.
    is_setting = link == "=" and not after.startswith((",", ")"))
    is_literal = value != match["secret"] and ("=" in link or match["name"].isupper())
    is_variable = match["name"].isupper() and not after.strip()
    return is_setting or is_literal or is_variable or not _PROSE.match(value)


def _is_told_secret(match: re.Match[str]) -> bool:
    value, name = _value(match), match["name"].lower()
    if _REFERENCE.match(value) or _NOT_A_VALUE.match(value):
        return False
    if name == "pin":
        return value.isdigit() and len(value) >= 4
    if name == "key":
        return _looks_random(value) and len(value) >= 20
    stated = match.string.endswith((" is ", ": ", " is now "), 0, match.start("secret"))
    if name == "pass":  # which is also a verb, and a compiler's step
        return stated and _looks_random(value) and not value[0].isdigit()
    if name.startswith("pass") and stated:
        is_name = value.istitle() or value != match["secret"]  # "Beijing", or in quotes
        return is_name or not _PROSE.match(value)
    return _looks_random(value)


def _is_secret_below(match: re.Match[str]) -> bool:
    label = _ABOVE.search(match.string, max(0, match.start() - 80), match.start())
    value = _value(match)
    if not label or _REFERENCE.match(value) or REDACTED in value or "=" in value.rstrip("="):
        return False
    is_stated_password = label["told"] and label["name"].lower().startswith("p")
    return _looks_random(value) or bool(is_stated_password and value and not _PROSE.match(value))


def _looks_random(value: str) -> bool:
    return len(value) >= 7 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
