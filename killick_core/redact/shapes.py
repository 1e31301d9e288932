"""Secrets that give themselves away: vendors' tokens and private keys."""

import re
from collections.abc import Iterator

from killick_core.redact.values import Patterns, Span

# A long run with a digit and a capital in it, which the names in code seldom are.
_RANDOM = r"(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z]|[\w-]{0,12}[a-f\d]{24})[A-Za-z\d][\w-]{19,}+=*"
_UNDERSCORED = (
    "hf npm gsk r8 re rnd nfp nfc napi sbp sb_secret dop_v1 doo_v1 dor_v1 shpat shpss shpca shppa "
    "lin_api lin_oauth ntn secret figd glsa glc phx sntrys sntryu dckr_pat pscale_tkn pscale_pw "
    "lsv2_pt lsv2_sk pcsk rubygems ops tr_dev tr_prod fo1 fm2 vcp bkua sgp ccipat CCIPAT "
    "sk rk pat key api tok"
)
_HYPHENATED = (
    "glpat glptt gldt glrt pypi xai xapp pplx tvly nvapi tskey pul fc key api sq0atp sq0csp "
    "xkeysib GOCSPX PMAK NRAK CFPAT"
)
_TOKENS = (
    r"sk-[\w-]{16,}",  # Anthropic, OpenAI, OpenRouter
    r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",  # Stripe
    r"(?:gh[pousr]|github_pat)_[A-Za-z0-9]\w{19,}",
    rf"(?:{_UNDERSCORED.replace(' ', '|')})_(?!\w{{0,40}}[a-z]{{3}}_[a-z]{{3}}){_RANDOM}",
    rf"(?:{_HYPHENATED.replace(' ', '|')})-(?=[\w-]{{0,60}}[A-Za-z\d]{{12}}){_RANDOM}",
    r"(?:glpat|xapp|xox[a-z])-(?=[\w-]{0,60}\d)[\w-]{16,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}|ABSK[A-Za-z\d+/]{40,}=*",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|1//0[\w-]{30,}",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"(?:[st]k\.)?eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?",  # JSON web tokens, Mapbox
    r"dp\.(?:st|pt|sa|ct)(?:\.\w{1,20})?\.[\w-]{20,}",  # Doppler
    r"hv[sbr]\.[\w-]{20,}",  # Vault
    r"s\.(?=[A-Za-z]{0,23}\d)[A-Za-z\d]{24}\b",  # Vault, before 1.10
    r"\w{14}\.atlasv1\.[\w-]{30,}",  # Terraform Cloud
    r"(?:ATATT|AKCp|EAA[A-Z])[\w=-]{40,}|dapi[a-f\d]{32}",
    r"AGE-SECRET-KEY-1[A-Z\d]{20,}",
    r"[a-f\d]{32}-us\d{1,2}\b",  # Mailchimp
    r"SK[a-f\d]{32}\b",  # Twilio
    r"pat[A-Za-z\d]{14}\.[a-f\d]{64}|pat-(?:na|eu)\d-[a-f\d-]{36}",  # Airtable, HubSpot
    r"[\w.~-]{3}\dQ~[\w.~-]{31,34}",  # Microsoft Entra
    r"[MNO][TDjz](?=[A-Za-z]{0,24}\d)[\w-]{22,26}\.[\w-]{6}\.[\w-]{27,}",  # Discord
)
# A guide may mention a key's first and last lines, so what is between them must look like a key.
_BEGIN = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-*+"
_WHOLE_KEY = re.compile(rf"(?s){_BEGIN}(?P<body>(?:(?!-----).)*+)-++END[A-Z\s]+-----")
_RANDOM_RUN = re.compile(r"\b(?=\w*[a-z])(?=\w*[A-Z]{2})\w{10,}", re.ASCII)
# Of a key with no last line, only what is shaped like the rest of one goes. Its lines may follow
# headers, or be quoted, escaped or numbered, and the last may be cut off.
_BASE64, _NO_DASHES, _GAP = "[A-Za-z0-9+/]", r"(?:(?!-----)[\s\S])", r"(?:\\+[rn]|[^\w+/-])"
_KEY_LINE = (
    rf"{_NO_DASHES}{{0,160}}?{_BASE64}{{60,}}=*"
    rf"|{_GAP}{{0,40}}+(?={_BASE64}{{0,60}}(?:\d|[A-Z]{{2}})){_BASE64}{{16,}}=*"
)
_PATTERNS = Patterns(
    {
        "": rf"(?<![\w-])(?=[\w.~/-]{{16}})(?P<secret>{'|'.join(_TOKENS)})",
        "-----begin": rf"(?P<secret>{_BEGIN}(?:{_KEY_LINE})++"
        rf"(?:{_NO_DASHES}{{0,120}}-----END [A-Z ]{{0,40}}-----|{_GAP}{{1,40}}{_BASE64}+=+)?)",
        ":aa": r"(?<!\d)(?P<secret>\d{8,10}:AA[\w-]{30,})",  # Telegram, whose URLs say bot123:…
    }
)


def find(text: str, lower: str) -> Iterator[Span]:
    yield from (match.span("secret") for match in _PATTERNS.matches(text, lower))
    if "-----begin" in lower:
        yield from (key.span() for key in _WHOLE_KEY.finditer(text) if _is_key(key["body"]))


def _is_key(body: str) -> bool:
    """Whether much of it is random, however its lines were wrapped, escaped or prefixed."""
    random = sum(map(len, _RANDOM_RUN.findall(body)))
    return random >= max(20, len("".join(body.split())) / 5)
