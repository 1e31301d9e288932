"""Where a launch on a cloud sends its calls, and when it goes direct instead."""

import json
import stat
from pathlib import Path

import pytest

from killick.launch.agents import LAUNCHERS, claude, clouds
from killick.launch.agents.launcher import option
from killick.launch.agents.sdk import launch_program
from killick.launch.agents.wiring import Wiring
from killick.launch.signer import Signer
from killick_core.errors import KillickError
from killick_core.local.launches import Launch
from killick_core.settings.server import UpstreamSettings
from proxy.http.routing import Arrival, NoUpstreamError

BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1"}
BY_KEY = BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": "dummy", "AWS_REGION": "eu-west-1"}
VERTEX = {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "us-east5"}
FOUNDRY = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_RESOURCE": "shop"}
GEMINI = {"GOOGLE_GENAI_USE_VERTEXAI": "true"}
SECRET = "5ec2e7"


@pytest.fixture
def launch(home, port, project_dir, tmp_path, monkeypatch):
    wiring = Wiring(home, port, Launch(str(project_dir), run="run1"))
    monkeypatch.setattr(clouds, "start_signer", lambda variables: Signer(9, SECRET))

    def launch(agent, variables, *arguments):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        if agent not in LAUNCHERS:
            return launch_program(wiring, arguments)
        return LAUNCHERS[agent].launch(wiring, arguments, tmp_path / "scratch")

    return launch


@pytest.fixture
def destination(home):
    """Of a request to a launch's cloud. Nothing is sent."""

    def destination(invocation, path, signed_for=None):
        [url] = (url for url in invocation.variables.values() if "/p/" in url)
        signature = f"AWS4-HMAC-SHA256 Credential=KEY/20260101/{signed_for}/bedrock/aws4_request"
        headers = {"authorization": signature} if signed_for else {}
        arrival = Arrival.of(home, "POST", url[url.index("/p/") :] + path, headers)
        return str(arrival.destination(UpstreamSettings(), "http://127.0.0.1:9"))

    return destination


@pytest.mark.parametrize(
    ("variables", "path", "signed_for", "base"),
    [
        (BY_KEY, "/model/m/invoke", None, "bedrock-runtime.eu-west-1.amazonaws.com"),
        (BY_KEY, "/inference-profiles?type=a", None, "bedrock.eu-west-1.amazonaws.com"),
        (BEDROCK, "/model/a%2Fb/invoke", "eu-north-1", "bedrock-runtime.eu-north-1.amazonaws.com"),
        (
            BEDROCK | {"ANTHROPIC_BEDROCK_BASE_URL": "https://gateway.example/aws"},
            "/model/m/invoke",
            "eu-north-1",
            "gateway.example/aws",
        ),
        (
            {"CLAUDE_CODE_USE_MANTLE": "1"},
            "/v1/messages",
            "us-west-2",
            "bedrock-mantle.us-west-2.api.aws/anthropic",
        ),
        (
            {"CLAUDE_CODE_USE_ANTHROPIC_AWS": "1"},
            "/v1/messages",
            "us-west-2",
            "aws-external-anthropic.us-west-2.api.aws",
        ),
        (VERTEX, "/locations/europe-west1/m", None, "europe-west1-aiplatform.googleapis.com/v1"),
        (VERTEX, "/locations/eu/m", None, "aiplatform.eu.rep.googleapis.com/v1"),
        (VERTEX, "/locations/global/m", None, "aiplatform.googleapis.com/v1"),
        (FOUNDRY, "/v1/messages", None, "shop.services.ai.azure.com/anthropic"),
    ],
)
def test_claudes_calls_go_to_the_region_that_they_name(
    launch, destination, variables, path, signed_for, base
):
    invocation = launch("claude", variables)
    assert invocation.warning is None
    assert destination(invocation, path, signed_for) == f"https://{base}{path}"


@pytest.mark.parametrize(
    ("location", "path", "host"),
    [
        ("asia-south1", "/v1/projects/p/locations/asia-south1/m", "asia-south1-aiplatform"),
        ("asia-south1", "/v1/publishers/google/m", "aiplatform"),
        ("eu", "/v1/publishers/google/m", "aiplatform.eu.rep"),
    ],
)
def test_gemini_cli_keeps_its_host_on_vertex(launch, destination, location, path, host):
    invocation = launch("gemini", GEMINI | {"GOOGLE_CLOUD_LOCATION": location})
    assert invocation.warning is None
    assert destination(invocation, path) == f"https://{host}.googleapis.com{path}"


def test_a_region_cannot_name_another_host(launch, destination):
    with pytest.raises(NoUpstreamError, match="which region"):
        destination(launch("claude", VERTEX), "/locations/shop.example%23/m")


@pytest.mark.parametrize(
    ("agent", "variables", "arguments", "reason"),
    [
        ("claude", {"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "1"}, [], "does not serve"),
        ("claude", BY_KEY | {"AWS_REGION": ""}, [], "cannot tell"),
        ("claude", BY_KEY | {"ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION": "us-east-1"}, [], "cannot"),
        ("claude", BEDROCK | {"AWS_USE_FIPS_ENDPOINT": "true"}, [], "cannot tell"),
        ("claude", BEDROCK, ["--bg"], "background"),
        ("claude", BEDROCK, ['--settings={"awsCredentialExport": "keys"}'], "awsCredentialExport"),
        ("python", BY_KEY, [], "ANTHROPIC_BEDROCK_BASE_URL"),
        ("python", FOUNDRY, [], "ANTHROPIC_FOUNDRY_BASE_URL"),
    ],
)
def test_what_cannot_be_served_as_it_is_goes_direct(launch, agent, variables, arguments, reason):
    invocation = launch(agent, variables, *arguments)
    assert reason in invocation.direct
    assert not {cloud.base_url for cloud in clouds.CLAUDE_CLOUDS} & set(invocation.variables)


def test_managed_settings_may_choose_the_cloud_or_fix_its_url(
    launch, destination, write_user_file, monkeypatch
):
    path = write_user_file("managed/managed-settings.json", json.dumps({"env": BY_KEY}))
    monkeypatch.setattr(claude, "_MANAGED", [path.parent])
    assert "eu-west-1" in destination(launch("claude", {}), "/model/m/invoke")
    path.write_text(
        json.dumps({"env": BY_KEY | {"ANTHROPIC_BEDROCK_BASE_URL": "https://a.example"}})
    )
    assert "managed settings fix" in launch("claude", {}).direct


def test_a_launch_within_a_launch_keeps_the_region(launch, destination):
    inner = launch("claude", launch("claude", BY_KEY).variables)
    assert "eu-west-1" in destination(inner, "/model/m/invoke")


def test_the_signers_secret_is_in_no_argument_or_record(launch, home):
    invocation = launch("claude", BEDROCK)
    settings = Path(option(invocation.arguments, "--settings"))
    assert SECRET in json.loads(settings.read_text())["env"]["ANTHROPIC_BEDROCK_BASE_URL"]
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600
    records = [path.read_text() for path in (home / "launches").iterdir()]
    assert SECRET not in " ".join([*invocation.arguments, *records])


def test_an_untrusted_folder_cannot_choose_the_credentials(launch, write_user_file, project_dir):
    write_user_file(project_dir / ".claude/settings.json", '{"env": {"AWS_CONFIG_FILE": "aws"}}')
    assert launch("claude", {}).warning is None
    with pytest.raises(KillickError, match="AWS_CONFIG_FILE, in a folder that you have not"):
        launch("claude", BEDROCK)
