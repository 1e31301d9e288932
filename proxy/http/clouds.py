"""The clouds' own hosts. A request goes to the region that it names, and never to another."""

import re

_LOCATION = re.compile(r"/locations/([^/]+)")
_REGION = re.compile(r"[a-z][a-z0-9-]*")
_HOSTS = {
    "bedrock": "https://bedrock-runtime.{}.amazonaws.com",
    "mantle": "https://bedrock-mantle.{}.api.aws/anthropic",
    "anthropic-aws": "https://aws-external-anthropic.{}.api.aws",
    "vertex": "https://{}-aiplatform.googleapis.com",
}


def cloud_base_url(cloud: str, region: str, path: str) -> str | None:
    """None if the region is unknown. On Vertex it varies by model, so the path's comes first."""
    if cloud == "vertex" and (location := _LOCATION.search(path)):
        region = location[1]
    if cloud not in _HOSTS or not _REGION.fullmatch(region):
        return None
    match cloud, region:
        case "vertex", "global":
            return "https://aiplatform.googleapis.com"
        case "vertex", "us" | "eu":
            return f"https://aiplatform.{region}.rep.googleapis.com"
        case "bedrock", _ if not path.startswith("/model/"):  # such as /inference-profiles
            return f"https://bedrock.{region}.amazonaws.com"
    return _HOSTS[cloud].format(region)
