"""Users whose agent reaches its model through a cloud, which the mock stands in for."""

from benchmarks.agents.sandbox import MOCK, Checks, Sandbox
from benchmarks.agents.users import NOWHERE
from tests.support.clouds import AWS_KEYS

_BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": MOCK}
_REGION = "eu-west-1"

CLAUDE = {
    "bedrock": _BEDROCK,
    "bedrock-key": _BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": "dummy"},
    "mantle": {"CLAUDE_CODE_USE_MANTLE": "1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": MOCK},
    "anthropic-aws": {
        "CLAUDE_CODE_USE_ANTHROPIC_AWS": "1",
        "ANTHROPIC_AWS_BASE_URL": MOCK,
        "ANTHROPIC_AWS_WORKSPACE_ID": "dummy",
    },
    "vertex": {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",  # a token would have to come from Google
        "ANTHROPIC_VERTEX_BASE_URL": f"{MOCK}/v1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "dummy",
        "CLOUD_ML_REGION": "europe-west1",
    },
    "foundry": {
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": f"{MOCK}/anthropic",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy",
    },
}
_GEMINI = {
    "GOOGLE_GENAI_USE_VERTEXAI": "true",
    "GOOGLE_VERTEX_BASE_URL": MOCK,
    "GOOGLE_API_KEY": "dummy",
}
_SIGNED_FOR = {
    "bedrock": "bedrock",
    "mantle": "bedrock-mantle",
    "anthropic-aws": "aws-external-anthropic",
}
_NO_METADATA = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "METADATA_SERVER_DETECTION": "none",
}


def move_to(cloud: str, agent: str, box: Sandbox) -> None:
    """On AWS, the profile is named only in the agent's own settings."""
    box.variables |= {name: NOWHERE for name in box.variables if "UPSTREAMS" in name}
    box.variables |= _NO_METADATA | (CLAUDE[cloud] if agent == "claude" else _GEMINI)
    del box.variables["ANTHROPIC_API_KEY" if agent == "claude" else "GEMINI_API_KEY"]
    if cloud in _SIGNED_FOR:
        box.write_json(".claude/settings.json", {"env": {"AWS_PROFILE": "work"}})
        keys = "".join(f"{name.lower()} = {value}\n" for name, value in AWS_KEYS.items())
        (box.home / ".aws").mkdir()
        (box.home / ".aws/credentials").write_text(f"[work]\n{keys}")
    if cloud == "foundry":  # as a launch does: it may not be given beside a base URL
        box.variables["ANTHROPIC_FOUNDRY_RESOURCE"] = "dummy"
        box.write_json(".claude/settings.json", {"env": {"ANTHROPIC_FOUNDRY_RESOURCE": ""}})
    box.variables["AWS_REGION"] = _REGION


def checks(cloud: str, box: Sandbox) -> Checks:
    if service := _SIGNED_FOR.get(cloud):
        return {"all signed for its region": box.mock.scopes == {(_REGION, service)}}
    return {}
