"""The clouds that serve a maker's models, as the variables of agents and SDKs describe them."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace

from killick.launch.agents.launcher import is_on
from killick.launch.agents.wiring import Wiring
from killick.launch.signer import CredentialsError, Signer, start_signer

_RESOURCE = "ANTHROPIC_FOUNDRY_RESOURCE"
_SMALL_MODELS_REGION = "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"


@dataclass(frozen=True)
class Cloud:
    name: str  # in a launch's record, for `proxy.http.clouds`
    switch: str
    base_url: str
    version: str = ""  # what its base URL ends with
    signed_unless: tuple[str, ...] = ()  # on AWS, what takes the place of a signature


CLAUDE_CLOUDS = (
    Cloud(
        "bedrock",
        "CLAUDE_CODE_USE_BEDROCK",
        "ANTHROPIC_BEDROCK_BASE_URL",
        signed_unless=("AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
    ),
    Cloud(
        "mantle",
        "CLAUDE_CODE_USE_MANTLE",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        signed_unless=("AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_MANTLE_AUTH"),
    ),
    Cloud(
        "anthropic-aws",
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "ANTHROPIC_AWS_BASE_URL",
        signed_unless=("ANTHROPIC_AWS_API_KEY", "CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH"),
    ),
    Cloud("vertex", "CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL", "/v1"),
    Cloud("foundry", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
)
GEMINI_ON_VERTEX = Cloud("vertex", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_VERTEX_BASE_URL")
UNSERVED = ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY")


@dataclass(frozen=True)
class Route:
    variables: dict[str, str] = field(default_factory=dict)  # a signed base URL is a secret
    obstacle: str | None = None  # why the calls must go direct


class _UnservedError(Exception):
    """Killick could not send the calls just where, and as whom, the client would."""


@dataclass(frozen=True)
class Client:
    """An agent or a program, and what is known of how it reaches a cloud."""

    variables: Mapping[str, str]
    fixed: Container[str] = ()  # variables that a launch cannot override
    cannot_sign: str | None = None  # why a signer would not serve it
    has_own_code: bool = False  # which may name a region or a resource


def switches_on(variables: Mapping[str, str]) -> list[str]:
    switches = (*(cloud.switch for cloud in CLAUDE_CLOUDS), *UNSERVED)
    return [switch for switch in switches if is_on(variables.get(switch))]


def steers_a_cloud(variable: str) -> bool:
    """Whether it bears on where calls go, or on the credentials that a signer would load."""
    named = {_RESOURCE, *(name for c in CLAUDE_CLOUDS for name in (c.switch, c.base_url))}
    return variable in named or variable.startswith("AWS_")


def cloud_route(wiring: Wiring, clouds: Iterable[Cloud], client: Client) -> Route:
    """The variables that bring these clouds' calls to Killick: all of them, or none."""
    variables: dict[str, str] = {}
    try:
        for cloud in clouds:
            variables |= _redirected(wiring, cloud, client)
        if fixed := next((name for name in variables if name in client.fixed), None):
            raise _UnservedError(f"managed settings fix {fixed}")
    except _UnservedError as error:
        return Route(obstacle=str(error))
    return Route(variables)


def _redirected(wiring: Wiring, cloud: Cloud, client: Client) -> dict[str, str]:
    given, cleared = client.variables, {}
    own = given.get(cloud.base_url)
    if not own and cloud.name == "foundry" and given.get(_RESOURCE) and not client.has_own_code:
        own = f"https://{given[_RESOURCE]}.services.ai.azure.com/anthropic"
        cleared[_RESOURCE] = ""  # it may not be given beside a base URL
    is_signed = bool(cloud.signed_unless) and not any(_is_set(given, cloud.signed_unless))
    region = "" if wiring.gateway(own) else _region(cloud, client, is_signed)
    signer = _signer(client) if is_signed else Signer(0, "")
    launch = replace(wiring.launch, cloud=cloud.name, region=region, signer=signer.port)
    url = replace(wiring, launch=launch).base_url(own, cloud.version, signer.secret)
    return cleared | {cloud.base_url: url}


def _is_set(variables: Mapping[str, str], names: Iterable[str]) -> Iterable[bool]:
    return ((is_on if "_SKIP_" in name else bool)(variables.get(name)) for name in names)


def _region(cloud: Cloud, client: Client, is_signed: bool) -> str:
    """For requests that name none. A signature names one, and so do most paths on Vertex."""
    given = client.variables
    if cloud.name == "vertex":
        location = given.get("GOOGLE_CLOUD_LOCATION", "")
        return location if location in ("us", "eu") else "global"
    in_doubt = _UnservedError(f"Killick cannot tell the cloud's host without {cloud.base_url}")
    if not cloud.signed_unless or _has_own_endpoint(given):
        raise in_doubt
    if is_signed:
        return ""
    region = given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION")
    if not region or (given.get(_SMALL_MODELS_REGION) or region) != region or client.has_own_code:
        raise in_doubt
    return region


def _has_own_endpoint(variables: Mapping[str, str]) -> bool:
    names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
    return any(map(variables.get, names)) or is_on(variables.get("AWS_USE_FIPS_ENDPOINT"))


def _signer(client: Client) -> Signer:
    if client.cannot_sign:
        raise _UnservedError(f"Killick cannot sign for AWS ({client.cannot_sign})")
    try:
        return start_signer(client.variables)
    except CredentialsError as error:
        raise _UnservedError(f"Killick cannot sign for AWS ({error})") from None
