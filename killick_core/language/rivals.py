"""Whether two words of a claim are values of one type."""

import re
from collections.abc import Set

from killick_core.language.reading import claim_words

# Each line's words exclude each other. With a label, they do so only in a claim that has one of
# the label's words: Redis and Kafka are rivals as a queue, and otherwise often run side by side.
_TOOLS = """
    postgres mysql mariadb sqlite mongo dynamodb cockroachdb oracle spanner cassandra mssql
    redis memcached valkey
    kafka rabbitmq sqs nats pulsar
    queue broker: redis kafka rabbitmq sqs nats pulsar
    npm pnpm yarn bun
    pip poetry uv pipenv pdm conda
    maven gradle
    jest vitest mocha
    pytest unittest
    playwright cypress selenium
    react vue svelte angular
    django flask fastapi
    express fastify koa hono
    webpack vite rollup parcel
    format formatter: black ruff yapf prettier biome
    lint linter: flake8 pylint ruff eslint biome
    mypy pyright
    aws gcp azure
    vercel netlify heroku fly
    jenkins circleci buildkite travis githubactions gitlabci
    github gitlab bitbucket
    jira linear asana trello
    auth0 clerk okta keycloak cognito
    stripe paypal adyen braintree paddle
    prisma drizzle typeorm sequelize
    sendgrid mailgun postmark
    elasticsearch opensearch typesense meilisearch algolia solr
    terraform pulumi
    editor: vim neovim emacs vscode zed helix
    shell: bash zsh fish
    branch target: main master trunk develop
    language written: python go rust java kotlin typescript javascript ruby php c c++ c#
    licence license: mit apache gpl agpl bsd
    tabs spaces
    quotes: single double
    theme mode: dark light
    snakecase camelcase kebabcase pascalcase
"""
_VALUES = """
    english german french spanish portuguese italian russian chinese japanese
    rest graphql grpc
    hourly daily nightly weekly monthly
    monday tuesday wednesday thursday friday saturday sunday
"""
_OPPOSITES = """
    before after
    up down
    with without
    above below
    first last
    < <= > >=
"""


def _families(table: str) -> list[tuple[set[str], set[str]]]:
    rows = (line.rpartition(":") for line in table.strip().split("\n"))
    return [(set(claim_words(label)), set(claim_words(members))) for label, _, members in rows]


_TOOL_FAMILIES = _families(_TOOLS)
_FAMILIES = _TOOL_FAMILIES + _families(_VALUES)
_PAIRS = [set(claim_words(line)) for line in _OPPOSITES.strip().split("\n")]
_FIGURE = re.compile(r"([v$€£]?)\d[\d.,:]*([a-z%]*)")
_SHAPES = (
    re.compile(r"[\d.]+(?:ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?)"),
    re.compile(r"[a-z]{2,6}-[a-z]+-?\d"),  # a cloud region
    re.compile(r"owner=.+"),
)
_ADDRESSES = (re.compile(r"\w+://.+"), re.compile(r"[\w.~-]*/[\w./-]*"))


def are_rivals(one: str, other: str, context: Set[str]) -> bool:
    """Figures in one unit, or two of a kind of which a project picks one."""
    figure, other_figure = _FIGURE.fullmatch(one), _FIGURE.fullmatch(other)
    if figure and other_figure and figure.groups() == other_figure.groups():
        return True
    families = (members for label, members in _FAMILIES if not label or label & context)
    return _are_alike(one, other, _SHAPES) or any({one, other} <= family for family in families)


def are_rival_tools(one: str, other: str) -> bool:
    """Or styles, of which a project picks one whatever is being discussed."""
    pair = set(claim_words(f"{one} {other}"))
    return len(pair) == 2 and any(pair <= family for label, family in _TOOL_FAMILIES if not label)


def rivals_of(words: Set[str]) -> set[str]:
    """The words that one of these may take the place of, in a claim made of them."""
    families = (members for label, members in _FAMILIES if not label or label & words)
    return {rival for family in families if family & words for rival in family - words}


def are_addresses(one: str, other: str) -> bool:
    return _are_alike(one, other, _ADDRESSES)


def are_opposites(one: str, other: str) -> bool:
    return any({one, other} <= pair for pair in _PAIRS)


def _are_alike(one: str, other: str, shapes: tuple[re.Pattern[str], ...]) -> bool:
    return any(shape.fullmatch(one) and shape.fullmatch(other) for shape in shapes)
