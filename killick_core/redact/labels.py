"""Secrets that are named on their own line, in code, settings or a sentence."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from killick_core.redact.values import (
    NAME,
    QUOTED,
    SUFFIX,
    VALUE,
    Patterns,
    Span,
    is_placeholder,
    is_prose,
    looks_random,
    unquoted,
)

Match = re.Match[str]

_FOREIGN = "密码|密钥|パスワード|비밀번호|contraseña|senha|passwort|kennwort|пароль|mot de passe"
_SIGN = re.compile(f"pass|pw|psk|secret|token|cred|key|pin|salt|pepper|_pat|{_FOREIGN}")
_ANY_NAME = rf"(?i)(?P<name>{_FOREIGN}|{NAME}|\bkey|\bpin|\bpass)"
_NAME_REACH = 16  # characters that a name may have on either side of its sign
_LABEL = rf"(?i)(?P<name>{NAME})(?P<suffix>{SUFFIX})?"
_OWNER = r"(?: (?:for|of|to|on|in)(?: [\w.'@-]+){1,5}?)"
_CLOSING = r"""(?:\\*["'])?"""

# Each of these patterns starts at a name.
_ASSIGNED = (
    rf"{_LABEL}(?P<owner>(?:{_OWNER}| \([\w .-]{{1,30}}\))(?=[*_`]{{0,3}}:))?"
    rf"(?P<link>(?:{_CLOSING}\]?|[*_`]{{1,3}})[ \t]*+[:=]++>?(?:[*_]{{1,2}}(?=[ \t]))?[ \t]*+)"
    rf"(?!\w{{0,30}}?pass(?:word)?[:=] ?\w){VALUE}"  # "creds for CI: password=…" has two names
)
# A string that code gives to the name: after a type, as a default, or as the next argument.
_GIVEN = (
    rf"{_LABEL}(?:(?:: [\w&'\[\]<>|?. ]{{1,30}}?| \w+|\[\d*\])? ?(?:=|<-|\?=) ?"
    rf"(?:[\w.:]+\((?:default=)?)?|\(|{_CLOSING}[\])]? ?(?:\|\||\?\?|\?:|or) "
    r"""|(?P<argument>["'],\s?(?:default ?= ?)?))"""
    rf"(?P<secret>{QUOTED})(?(argument)(?=\s?[)\]]))"
)
# With only a space between: an option, a directive, a shell's default, or a terse sentence.
_BESIDE = rf"""{_LABEL}(?P<link>:-|[ \t]+(?:(?:->|→|[–—-]) )?){VALUE}"""
_TOLD = (
    rf"{_ANY_NAME}[*`]{{0,3}}(?:{_OWNER}?(?: (?:has been|was|is) (?:reset|set|changed|rotated))?"
    r" (?:is|are|was|to|es|ist|est|é|should be|will be)(?: now| still| just)?:? "
    rf"|['’]s |[是は는为： ] ?| ?: ){VALUE}"
)
# Whatever the wording, a long random value that follows soon.
_NEAR = (
    rf"(?i)(?P<name>{NAME}|\bkey)s?(?![a-z])(?P<between>.{{0,60}}?)(?<![\w/.+=#@-])"
    r"(?P<secret>[\w+/-]{20,}+=*)(?![\w(]|\.\w)"
)
_UNNAMED = Patterns(
    {
        " as | is the | is my ": r"(?i)(?<!\S)(?P<secret>\S{7,100}+) (?:as|is) (?:the|my|our|your) "
        rf"(?:[\w-]+ ){{0,2}}?{NAME}\b",
        "password": r"(?i)\bpassword(?: \((?=[^\s()]{7,60}\))|(?: [\w@.]{1,30}){1,6}: )"
        r"(?P<secret>[^\s()]{7,60}+)(?=\)|[ \t\r]*(?:\n|\Z))",
        "cred|login|log in|signin|sign in|user/pass|name/pass": r"(?i)\b(?:credentials?|creds"
        r"|log ?in|sign ?in|user(?:name)?/pass(?:word)?)\b[^\n/]{0,60}?"
        rf"(?:[\w`] / |(?::|are|is|with|as) `?[\w.@+-]{{2,60}}[/:](?!/)){VALUE}",
    }
)
_IDENTIFIER = re.compile(r"(?i)commit|sha|hash|digest|\bids?\b|_id|(?-i:I[Dd])|public|print|ssh-")
_NO_PASSWORD = re.compile(r"\w[./]\w+[./:]|\.[a-z]{1,4}(?::\d+)?$|^v?[\d.,]+-?[a-z]*$|[()\\]")
_LONGEST = 5000  # characters from a name to the end of its value


def find(text: str, lower: str) -> Iterator[Span]:
    read = 0
    for start in _names(text, lower):
        line = text.find("\n", start, start + _LONGEST)
        for pattern, is_secret in _rules() if start >= read else ():
            if match := pattern.match(text, start, line if line > 0 else start + _LONGEST):
                value = unquoted(match["secret"])
                if not is_placeholder(value) and is_secret(match, value):
                    yield match.span("secret")
                if match.end() == start + _LONGEST:  # or each name in it would be read as far
                    read = match.end()
    for match in _UNNAMED.matches(text, lower):
        if not is_placeholder(value := unquoted(match["secret"])) and _is_password_like(value):
            yield match.span("secret")


def _names(text: str, lower: str) -> Iterator[int]:
    """Where each starts. Looking near the signs is far quicker than searching the whole text."""
    searched = 0
    for sign in _SIGN.finditer(lower):
        start, end = max(searched, sign.start() - _NAME_REACH), sign.end() + _NAME_REACH
        if (name := re.compile(_ANY_NAME).search(text, start, end)) and name.start() < sign.end():
            searched = name.start() + 1
            yield name.start()


@cache
def _rules() -> list[tuple[re.Pattern[str], Callable[[Match, str], bool]]]:
    rules = {
        _ASSIGNED: _is_assigned,
        _GIVEN: _is_given,
        _BESIDE: _is_beside,
        _TOLD: _is_told,
        _NEAR: _is_near,
    }
    return [(re.compile(pattern), is_secret) for pattern, is_secret in rules.items()]


def _is_assigned(match: Match, value: str) -> bool:
    label_end = max(match.end("name"), match.end("suffix"))
    is_namesake = match.string.endswith(match["secret"], 0, label_end)
    if is_namesake and len(value) >= len(match["name"]):
        return False  # a variable is handed on, as in `password=password`
    if match["name"] == "KEY":  # as in STRIPE_KEY, but also CACHE_KEY
        return looks_random(value) and len(value) >= 16
    link, after = match["link"], match.string[match.end() : match.end() + 2].partition("\n")[0]
    is_quoted = value != match["secret"]
    if match["owner"] or link.strip("\\\"'] \t:=>"):  # a label in prose may open a description
        is_alone = not after.strip(". \r") or is_quoted
        return looks_random(value) or (_is_password(match) and is_alone and not is_prose(value))
    if match["suffix"] and not match["name"].isupper():
        return _is_password_like(value)
    if re.fullmatch(r"(?:[A-Za-z]+ ){2,}[a-z]+[?.]", value):
        return False  # a sentence to be shown
    if not _is_password(match):
        return looks_random(value) or (len(value) >= 16 and (is_quoted or match["name"].isupper()))
    # In `DB_PASSWORD=amazing` the word is no prose, though in `User(password=hashed)` it is a name.
    is_setting = link == "=" and not after.startswith((",", ")"))
    is_literal = is_quoted and ("=" in link or match["name"].isupper())
    is_variable = match["name"].isupper() and not after.strip()
    return is_setting or is_literal or is_variable or not is_prose(value)


def _is_given(match: Match, value: str) -> bool:
    if match["name"] == "KEY":
        return looks_random(value) and len(value) >= 16
    is_constant = match["name"].isupper() and (_is_password(match) or len(value) >= 12)
    is_typed = _is_password(match) and not match["suffix"] and not match["argument"]
    return looks_random(value) or ((is_constant or is_typed) and " " not in value)


def _is_beside(match: Match, value: str) -> bool:
    before = match.string[max(0, match.start() - 40) : match.start()]
    is_syntax = re.search(r"(?<!\S)-[\w.-]*\Z", before) or match["link"] == ":-"
    if is_syntax and _is_password(match) and not match["suffix"]:
        return not value.startswith("-") and not is_prose(value) and value[0].isalnum()
    return _is_password_like(value) and (_is_password(match) or len(value) >= 12)


def _is_told(match: Match, value: str) -> bool:
    name = match["name"].lower()
    if name == "pin":
        return value.isdigit() and len(value) >= 4
    if name == "key":
        return _is_generated(value) and len(value) >= 20
    stated = match.string.endswith((" is ", "is: ", " is now "), 0, match.start("secret"))
    is_labelled = match.string.endswith(": ", 0, match.start("secret"))
    if name == "pass":  # which is also a verb, and a compiler's step
        is_told = (stated or is_labelled) and not match["name"].isupper()
        return is_told and _is_password_like(value) and not value[0].isdigit()
    if name.startswith("pass") and stated:
        is_name = value.istitle() or value != match["secret"]  # "Beijing", or in quotes
        return is_name or not is_prose(value)
    return _is_password_like(value) or (name.startswith("pass") and value != match["secret"])


def _is_near(match: Match, value: str) -> bool:
    return _is_generated(value) and not _IDENTIFIER.search(match["between"])


def _is_password(match: Match) -> bool:
    return match["name"].lower().startswith(("pass", "pw", "psk"))


def _is_password_like(value: str) -> bool:
    """Random, and no path, version, address or quantity."""
    return looks_random(value) and not _NO_PASSWORD.search(value)


def _is_generated(value: str) -> bool:
    """Random, and not made of words, as a long name or a path is."""
    is_worded = re.search(r"[a-z]{4}[_./-][A-Za-z][a-z]{3}|(?:[A-Z][a-z]{3,}){2}", value)
    return looks_random(value) and not is_worded
