"""Which dialect a request speaks, which upstream it goes to, and how it is billed."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import unquote

from yarl import URL

from killick_core.agents import AGENTS
from killick_core.errors import KillickError
from killick_core.local.launches import Launch, find_launch
from killick_core.model.billing import ANTHROPIC, AUTOMATIC, Billing
from killick_core.settings.server import UpstreamSettings
from proxy.dialects import BEDROCK, CHAT, GEMINI, MESSAGES, RESPONSES, VERTEX, Dialect, dialect_for
from proxy.http.clouds import cloud_base_url
from proxy.http.signing import scope_of

_LAUNCH_PREFIX = re.compile(r"/p/([^/?.]+)\.?([^/?]*)")
_LAUNCH_ID = re.compile(r"[0-9a-f]{16}")
_VERSION = re.compile(r"/v\d+(?:alpha|beta)?\d*(?=/|\?|$)")


@dataclass(frozen=True)
class Service:
    """Who serves a dialect, and how they bill."""

    upstream: str | None = None  # a setting in [upstreams]; None if each launch must name one
    billing: Billing = AUTOMATIC


SERVICES: dict[Dialect, Service] = {
    MESSAGES: Service("anthropic", ANTHROPIC),
    RESPONSES: Service("openai"),
    CHAT: Service("openai"),
    GEMINI: Service("gemini"),
    BEDROCK: Service(billing=ANTHROPIC),
    VERTEX: Service(billing=ANTHROPIC),
}
_BY_PROVIDER = {"anthropic": MESSAGES, "openai": CHAT, "google": GEMINI}


def service_of(dialect: Dialect) -> Service:
    listed = dialect if dialect in SERVICES else _BY_PROVIDER.get(dialect.provider, dialect)
    return SERVICES.get(listed, Service())


class NoUpstreamError(KillickError):
    """Killick does not know whom a request is for, so its credentials must go nowhere."""


@dataclass(frozen=True)
class Interception:
    """What is known of a request that came to Killick as to a proxy."""

    launch: Launch
    origin: str  # where the client believes that it is going
    is_for_a_model_host: bool


@dataclass(frozen=True)
class Arrival:
    """What a request says outside its body."""

    target: str  # path and query, without a launch's prefix
    headers: Mapping[str, str]
    launch: Launch
    dialect: Dialect | None  # None unless it calls a model
    at: float
    launch_is_lost: bool = False  # the URL names a launch that this home has no record of
    secret: str = field(default="", repr=False)  # from the URL, for the launch's signer
    warms_up: bool = False  # on a WebSocket, it only prepares the next call
    origin: str = ""  # the client's own choice, if it was intercepted

    @classmethod
    def of(
        cls,
        home: Path,
        method: str,
        target: str,
        headers: Mapping[str, str],
        intercepted: Interception | None = None,
    ) -> "Arrival":
        launch, lost, secret, origin = Launch(), False, "", ""
        may_call = method == "POST"
        if intercepted:
            launch, origin = intercepted.launch, intercepted.origin
            may_call &= intercepted.is_for_a_model_host
        elif prefix := _LAUNCH_PREFIX.match(target):
            found = find_launch(home, prefix[1])
            launch, lost = found or launch, not found and bool(_LAUNCH_ID.fullmatch(prefix[1]))
            target, secret = target[prefix.end() :], prefix[2]
        dialect = dialect_for(unquote(target.partition("?")[0])) if may_call else None
        return cls(target, headers, launch, dialect, time_of(headers), lost, secret, origin=origin)

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0]).rstrip("/")

    @property
    def wants_no_reply(self) -> bool:
        """Counting tokens and warming up follow the plan, but are not calls to record."""
        counts = self.dialect is not None and self.path.endswith(self.dialect.counting_routes)
        return counts or self.warms_up

    @property
    def is_off(self) -> bool:
        return "off" in self._switches

    @property
    def is_private(self) -> bool:
        return self.launch.private or "private" in self._switches

    @property
    def project_dir(self) -> str | None:
        header = self.headers.get("x-killick-project", "").strip()
        return os.environ.get("KILLICK_PROJECT_DIR") or header or self.launch.project_dir

    @property
    def family(self) -> Dialect:
        """The dialect. On other routes, such as /v1/models, the one that the headers suggest."""
        if self.dialect:
            return self.dialect
        sender = self.headers.get("user-agent", "").lower()
        named = any(a.name in sender for a in AGENTS if a.provider == "anthropic")
        if any(map(self.headers.get, ("anthropic-version", "x-api-key"))) or named:
            return MESSAGES
        google = any(map(self.headers.get, ("x-goog-api-key", "x-goog-api-client")))
        return GEMINI if google or "/v1beta/" in self.target else CHAT

    @property
    def billing(self) -> Billing:
        return service_of(self.family).billing

    def destination(self, upstreams: UpstreamSettings, override: str | None) -> URL:
        if self.launch_is_lost:
            raise NoUpstreamError(
                "Killick's home has no such launch, or its record is damaged. Start the agent "
                "again with `killick run`, or repeat `killick install`."
            )
        if self.origin:
            return URL(self._intercepted_url(upstreams, override), encoded=True)
        if self.launch.upstream or self.launch.cloud:
            base = self.launch.upstream or self._clouds_own_host()
            return URL(base.rstrip("/") + self.target, encoded=True)
        name = service_of(self.family).upstream
        if name == "openai" and "chatgpt-account-id" in self.headers and not override:
            return URL(upstreams.chatgpt.rstrip("/") + _unversioned(self.target), encoded=True)
        if not (base := (override or vars(upstreams).get(name or "", "")).rstrip("/")):
            raise NoUpstreamError(
                f"Killick has no upstream for the {type(self.family).__name__} dialect, so it "
                "sent nothing. Name one with `killick serve --upstream URL`."
            )
        return URL(base + target_under(base, self.target), encoded=True)

    def _intercepted_url(self, upstreams: UpstreamSettings, override: str | None) -> str:
        """Only a provider's usual API is replaced. Its accounts' routes and regions never are."""
        url = self.origin + self.target
        base, target = self.launch.upstream, self.target
        for name, usual in vars(UpstreamSettings()).items():
            if url.startswith(f"{usual}/"):
                if url.startswith(f"{usual}/api/"):  # a gateway would answer that it has no policy
                    return url
                base, target = override or vars(upstreams)[name], url.removeprefix(usual)
        return base.rstrip("/") + target_under(base, target) if base else url

    def _clouds_own_host(self) -> str:
        region = scope.region if (scope := scope_of(self.headers)) else self.launch.region
        if base := cloud_base_url(self.launch.cloud, region, self.path):
            return base
        raise NoUpstreamError("Killick cannot tell which region this is for, so it sent nothing.")

    @property
    def _switches(self) -> list[str]:
        return self.headers.get("x-killick", "").lower().replace(",", " ").split()


def target_under(base: str, target: str) -> str:
    """A base URL copied from a provider's docs often has the version already."""
    return _unversioned(target) if _VERSION.search(URL(base).path) else target


def _unversioned(target: str) -> str:
    return target[version.end() :] if (version := _VERSION.match(target)) else target


def time_of(headers: Mapping[str, str]) -> float:
    try:
        return parsedate_to_datetime(headers["date"]).timestamp()
    except (KeyError, ValueError, OverflowError):
        return time.time()
