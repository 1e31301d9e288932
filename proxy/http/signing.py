"""Signing a request again for AWS, whose signature covers the host, the path and the body.

The proxy is shared between launches, and holds no credentials. A launch that needs them has a
**signer** of its own (`killick.launch.signer`), which answers only to the secret in that launch's
base URL. The two exchange one line of JSON each way.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from multidict import CIMultiDict
from yarl import URL

from killick_core.errors import KillickError

SIGNING_SECONDS = 60  # the signer may have to renew its credentials first

_CREDENTIAL = re.compile(r"AWS4-HMAC-SHA256 +Credential=([^/]+)/\d{8}/([^/]+)/([^/]+)/aws4_request")
_OF_A_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")
_COVERED = ("x-amz", "anthropic-", "content-type")


class SigningError(KillickError):
    """The request was not signed, and so was not sent."""


@dataclass(frozen=True)
class SigningScope:
    """What the agent's own signature says."""

    key_id: str
    region: str
    service: str
    is_temporary: bool


def scope_of(headers: Mapping[str, str]) -> SigningScope | None:
    if found := _CREDENTIAL.match(headers.get("authorization", "")):
        return SigningScope(found[1], found[2], found[3], "x-amz-security-token" in headers)
    return None


async def signed_again(
    signer: int, secret: str, method: str, url: URL, headers: Mapping[str, str], body: bytes
) -> Mapping[str, str]:
    """The headers to send. A request that the agent did not sign gains no signature."""
    if not signer or not (scope := scope_of(headers)):
        return headers
    kept = CIMultiDict(h for h in headers.items() if h[0].lower() not in _OF_A_SIGNATURE)
    kept["x-amz-content-sha256"] = hashlib.sha256(body).hexdigest()
    covered = {n: ",".join(kept.getall(n)) for n in map(str.lower, kept) if n.startswith(_COVERED)}
    request = {"method": method, "url": str(url.with_user(None)), "headers": covered}
    try:
        async with asyncio.timeout(SIGNING_SECONDS):
            answer = await _ask(signer, {"secret": secret, "scope": asdict(scope), **request})
    except (OSError, ValueError):
        raise SigningError(
            "Killick cannot sign this request for AWS: its `killick run` no longer answers."
        ) from None
    if isinstance(answer, str):
        raise SigningError(f"Killick cannot sign this request for AWS: {answer}")
    kept.update(answer)
    return kept


async def _ask(port: int, question: Mapping[str, object]) -> dict[str, str] | str:
    """The signature's headers, or the reason why there are none."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(json.dumps(question).encode() + b"\n")
        answer: dict[str, str] | str = json.loads(await reader.readline())
        return answer
    finally:
        writer.close()
