"""Whether one statement restates or replaces another.

Word overlap cannot tell: "prefers Go over Python" and its reverse share every word. So a
statement is read as a claim: a subject takes a value within a scope, perhaps in place of
another. In doubt both statements stand, because hiding a decision is the worse mistake.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from killick.cues.english import SECOND_THOUGHTS
from killick.words import jaccard, terms, words

Terms = frozenset[str]

_FRAMING = frozenset(
    terms("""
    always never ever remember note mind forget record decided decision agreed settled chose chosen
    picked prefer preference use using used go going went stick switch move change migrate update
    keep turn set make instead rather longer anymore stop avoid forward today fyi correction one
    enable disable allow forbid run listen live user project team scratch wait sorry plan
    """)
)
# A service can use both Postgres and FastAPI, but it has one database. So a new value replaces an
# old one, unprompted, only if it fills one of these roles or the two are known rivals.
_ROLES = """
    database db cache caching queue broker framework language manager runner linter formatter orm
    indentation branch region host hostname url endpoint bucket owner licence license editor shell
    ci provider default format timezone name login authentication styling bundler
"""
_RIVALS = """
    postgres mysql mariadb sqlite mongo dynamodb cockroachdb oracle
    redis memcached valkey
    kafka rabbitmq sqs nats pulsar
    npm pnpm yarn bun
    pip poetry uv pipenv pdm conda
    jest vitest mocha
    pytest unittest
    react vue svelte angular
    django flask fastapi
    webpack vite rollup parcel
    aws gcp azure
    vercel netlify heroku fly
    jenkins circleci buildkite
    stripe paypal adyen braintree paddle
    prisma drizzle typeorm sequelize
    sendgrid mailgun postmark
    elasticsearch typesense meilisearch algolia solr
    terraform pulumi
    tabs spaces
    single double
    dark light
    snakecase camelcase kebabcase pascalcase
    english german french spanish portuguese italian russian chinese japanese
    rest graphql grpc
    monday tuesday wednesday thursday friday saturday sunday
"""
_ROLE_TERMS = frozenset(terms(_ROLES))
_RIVAL_TERMS = [frozenset(terms(family)) for family in _RIVALS.strip().split("\n")]
_SPELLINGS = {"postgresql": "postgr", "mongodb": "mongo", "db": "databas"}
_PREAMBLE = re.compile(r"^(?:[^:,]{0,30}: |(?:from now on|going forward|actually|btw),? )+", re.I)
_REASON = re.compile(
    r"\b(?:because|since|so that)\b.*|, (?:it|they|so|\w+ (?:is|was) (?:too|overkill))\b.*", re.I
)
_SECOND_THOUGHTS = re.compile(rf"\b{SECOND_THOUGHTS}\b", re.I)
_VERB = re.compile(
    r"\b(?:is|are|was|be|uses?|using|prefers?|listens?|runs?|lives?|moved|changed|switched|chose"
    r"|deploys?|expires?|(?:go|going|went) with|has|have)\b|=|改为|改成|改用|使用|是",
    re.I,
)
_SCOPE = re.compile(r"\b(?:for|when|as|in)\b", re.I)
_REJECTED = re.compile(
    r"(?:\b(?:instead of|rather than|in place of|over|from(?! now)|replaced?)|(?:,|\band) not)"
    r" (.+?)(?= (?:for|to|with|in|when|as|on)\b|[,;]|$)",
    re.I,
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|don'?t|stop|avoid|off|disabled?|forbidden|hate|dislike)\b|n't|不要|禁止",
    re.I,
)
_CHANGE = re.compile(
    r"\b(?:(?<!^)now|actually|instead|switch\w*|changed?|moved|migrated|correction|updated?"
    r"|no longer|anymore|going forward)\b|改为|改成|改用",
    re.I,
)
# With "now" alone, "the frontend now uses Tailwind" need not replace anything.
_REPLACING = re.compile(
    r"\b(?:actually|instead|switch\w*|changed?|moved|migrated|correction|is|are"
    r"|lives?|listens?|runs?|deploys?|targets?)\b|改|是",
    re.I,
)
_NOW = re.compile(r"现在|\b(?:jetzt|nun|ahora|agora|maintenant|adesso|теперь)\b", re.I)
# Other ways of saying a thing, each with the usual one.
_REWORDINGS = (
    (re.compile(r"(?i)^(?:don'?t|do not) use ([^,;]+)[,;] use (.+)"), r"use \2 instead of \1"),
    (re.compile(r"(?i)^(\w+) (?:now )?(?:owns|maintains) (.+)"), r"\2 owner is \1"),
    (
        re.compile(r"(?i)\bswitch(?:ed|ing)? ((?:(?!to |from )[\w-]+ ){1,4})to (\S+)$"),
        r"use \2 for \1",
    ),
    (re.compile(r"(?i)\b(snake|kebab)[_ -]case"), r"\1case"),
    (_NOW, ""),
)
# A version, an address or a path is one value.
_JOINED = re.compile(r"(?<=\d)[.:](?=\d)|(?<=\w)/(?=\w)|-(?=\w+-\d)|(?<=[a-z])-(?=\d)")
_ADDITION = re.compile(r"\b(?:also|too|as well|another|additionally)\b", re.I)


@dataclass(frozen=True)
class _Claim:
    subject: Terms
    value: Terms
    scope: Terms
    rejected: Terms
    negative: bool
    is_change: bool  # it says that something was otherwise before
    is_replacing: bool  # and that the old value has gone
    is_addition: bool
    is_exclusive: bool  # there is room for one value only

    @property
    def affirmed(self) -> Terms:
        return self.subject | self.value | self.scope


def supersedes(newer: str, older: str) -> bool:
    """Whether `newer` contradicts `older`, so that only the newer should be followed."""
    new, old = _claim(newer), _claim(older)
    if not new.affirmed or not old.affirmed:
        return False
    if new.negative != old.negative:
        return _reverses(new, old)
    return not new.negative and (_rejects(new, old) or _swaps(new, old) or _revalues(new, old))


def restates(newer: str, older: str, similarity: float) -> bool:
    """Whether `newer` says nothing that `older` does not, in words at least this similar."""
    if newer.casefold().split() == older.casefold().split():
        return True
    new, old = _claim(newer), _claim(older)
    if new.negative != old.negative or not new.affirmed:
        return False
    adds_nothing = new.affirmed <= old.affirmed and new.rejected <= old.rejected
    swapped = new.subject & old.value and new.value & old.subject
    overlap = max(jaccard(words(newer), words(older)), jaccard(new.affirmed, old.affirmed))
    return adds_nothing and not swapped and overlap >= similarity


def _reverses(new: _Claim, old: _Claim) -> bool:
    """As in "never squash commits", after "always squash commits"."""
    withdrawn = new.negative and new.is_change and new.affirmed <= old.affirmed
    return new.affirmed == old.affirmed or (withdrawn and len(old.affirmed - new.affirmed) <= 2)


def _rejects(new: _Claim, old: _Claim) -> bool:
    """As in "use pnpm instead of npm", after "we use npm"."""
    if not new.rejected or not new.rejected <= old.affirmed or new.value <= old.value:
        return False
    about, was_about = new.subject | new.scope, old.subject | old.scope
    if about and was_about:
        return _nested(about, was_about - new.rejected) and bool(about & was_about)
    return new.rejected <= old.value and len(old.value - new.rejected - new.affirmed) <= 1


def _swaps(new: _Claim, old: _Claim) -> bool:
    """As in "we moved the ledger to MySQL", after "we use Postgres for the ledger"."""
    gained, lost = new.affirmed - old.affirmed, old.affirmed - new.affirmed
    if len(gained) != 1 or len(lost) != 1 or new.is_addition:
        return False
    if new.is_change and len(new.affirmed) > 1 and _are_numbers(gained | lost):
        return not (gained & new.subject and lost & old.subject and new.value)  # "worker 2 is"
    are_values = gained <= new.value and lost <= old.value
    return are_values and any(gained | lost <= family for family in _RIVAL_TERMS)


def _revalues(new: _Claim, old: _Claim) -> bool:
    """As in "the port is now 9000", after "the port is 8000"."""
    gained, lost = new.value - old.value, old.value - new.value
    about, was_about = new.subject | new.scope, old.subject | old.scope
    if not gained or not lost or new.is_addition or len(lost) > 2:
        return False
    if about and about == was_about and len(gained) <= 2:
        is_figure = len(gained) == len(lost) == 1 and _are_numbers(gained | lost)
        if is_figure or (new.is_exclusive and old.is_exclusive):
            return True
    if not (new.is_change and new.is_replacing):
        return False
    if about or was_about:
        return about <= old.affirmed and jaccard(about, was_about) >= 0.5
    return bool(new.value & old.value) and len(lost) == len(gained) == 1


def _are_numbers(values: Terms) -> bool:
    return all(value[0].isdigit() for value in values)


def _nested(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one


@lru_cache(maxsize=4096)
def _claim(text: str) -> _Claim:
    text = " ".join(text.replace("’", "'").split()).rstrip(".!")
    text = _SECOND_THOUGHTS.sub("actually", text)
    said = _REASON.sub("", text)
    for wording, usual in _REWORDINGS:
        said = wording.sub(usual, said)
    preamble = _PREAMBLE.match(said)
    label, said = (preamble[0], said[preamble.end() :]) if preamble else ("", said)
    rejected = " ".join(_REJECTED.findall(said))
    said = _REJECTED.sub(" ", said)
    verb = _VERB.search(said)
    subject, rest = (said[: verb.start()], said[verb.end() :]) if verb else ("", said)
    value, *scope = _SCOPE.split(rest, maxsplit=1)
    if not _content(value):  # "lives in src/": the place is the value
        value, scope = rest, []
    prefers = bool(verb and verb[0].lower().startswith("prefer"))
    heads = {*terms(subject)[-1:], *terms(" ".join(scope))[-1:]}
    return _Claim(
        _content(f"{label} {subject}"),
        _content(value),
        _content(" ".join(scope)),
        _content(rejected),
        negative=bool(_NEGATION.search(said)),
        is_change=bool(_CHANGE.search(text) or _NOW.search(text)),
        is_replacing=bool(_REPLACING.search(text)),
        is_addition=bool(_ADDITION.search(text)),
        is_exclusive=(prefers and bool(scope)) or bool(heads & _ROLE_TERMS),
    )


def _content(text: str) -> Terms:
    whole = _JOINED.sub("", text)
    # C, R and Go are names.
    names = re.findall(r"(?<![\w'])(?:[B-HJ-Z][+#]*|Go(?! with))(?![\w'])", text)
    found = (_SPELLINGS.get(term, term) for term in terms(whole.lower()))
    return frozenset(found).union(names) - _FRAMING
