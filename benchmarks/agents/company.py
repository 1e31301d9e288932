"""A company's network. Its proxy inspects TLS, and a mock stands in for every host behind it."""

from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from benchmarks.agents.mock import Mock
from tests.support.network import Certificates, CompanyProxy

REGION, ROUTING = "us.chatgpt.com", "x-openai-account-routing-override"
SETTINGS = "/api/claude_code/settings"
_TLS_PORT = 18443
_POLICY = {"permissions": {"deny": ["Bash(touch:*)"]}}
_WORKSPACE = {"workspace_backend_origin": f"https://{REGION}", "account_routing_override": "us"}
_ANSWERS = {
    SETTINGS: {"uuid": "1", "checksum": "sha256:1", "settings": _POLICY},
    "/api/claude_code/policy_limits": {"restrictions": {}},
    "/backend-api/wham/accounts/check": {"accounts": [{"id": "dummy"} | _WORKSPACE]},
    "/backend-api/wham/config/bundle": {},
}


@dataclass
class Company:
    mock: Mock
    seen: list[web.Request] = field(default_factory=list)

    async def start(self, folder: Path) -> dict[str, str]:
        """Returns the variables that its machines have."""
        hosts = ("api.anthropic.com", "chatgpt.com", REGION, "code.example")
        certificates = Certificates(folder, *hosts)
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._answer)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", _TLS_PORT, ssl_context=certificates.server()).start()
        proxy = await CompanyProxy(_TLS_PORT).start()
        trust = (
            "NODE_EXTRA_CA_CERTS",
            "SSL_CERT_FILE",
            "CURL_CA_BUNDLE",
            "GIT_SSL_CAINFO",
            "npm_config_cafile",
        )
        return {"HTTPS_PROXY": proxy.url()} | dict.fromkeys(trust, str(certificates.root))

    def saw(self, path: str) -> list[web.Request]:
        return [request for request in self.seen if path in request.path]

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        self.seen.append(request)
        if request.path in _ANSWERS:
            return web.json_response(_ANSWERS[request.path], headers={"request-id": "req_1"})
        return await self.mock._handle(request)
