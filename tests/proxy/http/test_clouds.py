"""The official SDKs on each cloud, against a provider that checks signatures and formats."""

import json
import os
import threading
from base64 import b64decode

import anthropic
import boto3
import pytest

from killick.launch import signer
from killick.launch.agents import clouds
from killick.launch.agents.sdk import launch_program
from killick.launch.agents.wiring import Wiring
from killick_core.local.launches import Launch
from tests.support.agent import source
from tests.support.apis import APIS
from tests.support.clouds import AWS_KEYS, EVENT_STREAM, event_stream, stream_message

MODEL = "eu.anthropic.claude-opus-5"
ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3"
QUESTION = [{"role": "user", "content": "Point the smoke test at the staging port."}]
BEDROCK = "ANTHROPIC_BEDROCK_BASE_URL"


@pytest.fixture(scope="module")
def signing_server():
    """In this process, which has botocore loaded already."""
    with signer.SigningServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def launch(proxy, provider, project_dir, monkeypatch, signing_server):
    """Sets the variables that `killick run` gives a program whose cloud is the provider."""
    monkeypatch.setattr(clouds, "start_signer", lambda variables: signing_server.signer)
    signer._agents_credentials.cache_clear()

    def launch(base_url, **variables):
        own = {base_url: provider.url, "AWS_REGION": "eu-west-1"} | AWS_KEYS | variables
        for name, value in own.items():
            monkeypatch.setenv(name, value)
        wiring = Wiring(proxy.home, proxy.port, Launch(str(project_dir), run="run1"))
        invocation = launch_program(wiring, [])
        monkeypatch.setenv(base_url, invocation.variables[base_url])
        provider.seen.clear()  # it was asked whether it is a Killick

    return launch


def bedrock(**options):
    return anthropic.AnthropicBedrock(max_retries=0, **options)


def receipt(cli):
    return json.loads(cli("receipt", "--all", "--json").stdout)


def converse(client, model, turns):
    history = []
    for turn in range(turns):
        history += [{"role": "user", "content": f"Look at this.\n{source(f'part{turn}')}"}]
        reply = client.messages.create(model=model, max_tokens=100, messages=history)
        history += [{"role": "assistant", "content": reply.to_dict()["content"]}]
    return history


@pytest.mark.parametrize(
    ("base_url", "variables", "make_client", "service"),
    [
        (BEDROCK, {}, bedrock, "bedrock"),
        (BEDROCK, {"AWS_BEARER_TOKEN_BEDROCK": "dummy"}, bedrock, None),
        (
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            {},
            anthropic.AnthropicBedrockMantle,
            "bedrock-mantle",
        ),
        (
            "ANTHROPIC_AWS_BASE_URL",
            {"ANTHROPIC_AWS_WORKSPACE_ID": "shop"},
            anthropic.AnthropicAWS,
            "aws-external-anthropic",
        ),
        (
            "ANTHROPIC_VERTEX_BASE_URL",
            {},
            lambda: anthropic.AnthropicVertex(region="eu", project_id="p", access_token="dummy"),
            None,
        ),
        (
            "ANTHROPIC_FOUNDRY_BASE_URL",
            {"ANTHROPIC_FOUNDRY_API_KEY": "dummy"},
            anthropic.AnthropicFoundry,
            None,
        ),
    ],
)
def test_each_cloud_has_memory_and_a_receipt(
    launch, provider, cli, base_url, variables, make_client, service
):
    cli("memory", "add", "Staging listens on port 9000")
    launch(base_url, **variables)
    request = {"model": MODEL, "max_tokens": 100, "messages": QUESTION}
    with make_client() as client:
        whole = client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            streamed = stream.get_final_message()

    assert [reply.content[-1].text for reply in (whole, streamed)] == ["Done.", "Done."]
    assert all("9000" in seen.text for seen in provider.seen)
    assert {seen.scope for seen in provider.seen} == {service and ("eu-west-1", service)}
    assert receipt(cli)["input_tokens"] == sum(len(seen.raw) // 4 for seen in provider.seen)


def test_an_arn_is_compacted_as_a_model_that_checks_thinking(launch, proxy, provider, cli):
    proxy.configure(compaction={"budget_tokens": 2000})
    launch(BEDROCK)
    history = converse(client := bedrock(), ARN, 7)
    assert len(provider.last.raw) < len(json.dumps(history)) * 0.8
    assert len(provider.seen) == 7  # so none was refused

    provider.will_respond(text='{"inputTokens": 5}', content_type="application/json")
    assert client.messages.count_tokens(model=ARN, messages=history[:-1]).input_tokens == 5
    counted = json.loads(b64decode(provider.last.body["input"]["invokeModel"]["body"]))
    assert APIS["messages"].sequence(counted) == APIS["messages"].sequence(provider.seen[-2].body)
    assert provider.last.scope and receipt(cli)["requests"] == 7


def test_inference_profiles_are_listed(launch, provider):
    launch(BEDROCK)
    provider.will_respond(text='{"inferenceProfileSummaries": [{"inferenceProfileId": "eu.a"}]}')
    client = boto3.Session().client("bedrock", "eu-west-1", endpoint_url=os.environ[BEDROCK])
    listed = client.list_inference_profiles(typeEquals="SYSTEM_DEFINED", nextToken="a+b/c=")
    assert listed["inferenceProfileSummaries"] == [{"inferenceProfileId": "eu.a"}]
    assert provider.last.scope == ("eu-west-1", "bedrock")


def test_a_repair_is_signed_again(launch, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    launch(BEDROCK)
    client = bedrock()
    history = [*converse(client, MODEL, 1), *QUESTION]
    provider.will_respond(400, text='{"message": "Invalid `signature` in `thinking` block"}')
    client.messages.create(model=MODEL, max_tokens=100, messages=history)
    refused, repaired = provider.seen[-2:]
    assert refused.raw != repaired.raw and refused.scope and repaired.scope


def test_an_event_stream_is_relayed_unaltered_and_its_exception_counts(
    launch, proxy, provider, cli
):
    launch(BEDROCK)
    reply = [{"role": "assistant", "content": [{"type": "text", "text": "Hi"}]}]
    exception = {":message-type": "exception", ":exception-type": "throttlingException"}
    stream = event_stream(list(APIS["messages"].events(reply, 321))[:3])
    stream += stream_message(exception, {"message": "Slow down."})
    provider.will_respond(body=stream, content_type=EVENT_STREAM)
    body = {"anthropic_version": "bedrock-2023-05-31", "messages": QUESTION}
    url = f"{os.environ[BEDROCK]}/model/{MODEL}/invoke-with-response-stream"

    response = proxy.client.post(url, json=body)

    assert (response.content, response.headers["content-type"]) == (stream, EVENT_STREAM)
    assert "authorization" not in provider.last.headers  # only a signed request is signed again
    assert (receipt(cli)["input_tokens"], receipt(cli)["integrity"]["failed"]) == (321, 1)


def test_killicks_own_answer_is_an_event_stream_too(launch, proxy, provider, cli):
    proxy.configure(retrieval={"short_circuit": {"enabled": True, "min_confidence": 0.01}})
    cli("memory", "add", "Staging listens on port 9000")
    launch(BEDROCK)
    question = [{"role": "user", "content": "Which port does staging listen on?"}]
    with bedrock().messages.stream(model=MODEL, max_tokens=100, messages=question) as stream:
        assert "9000" in stream.get_final_text()
    assert not provider.seen


def test_another_makers_model_on_bedrock_is_left_alone(launch, proxy, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    launch(BEDROCK)
    provider.will_respond(text="{}")
    body = json.dumps({"messages": QUESTION}).encode()
    proxy.client.post(f"{os.environ[BEDROCK]}/model/amazon.nova-pro-v1:0/invoke", content=body)
    assert provider.last.raw == body


def test_only_the_launchs_own_requests_are_signed(launch, provider):
    launch(BEDROCK)
    strangers = {
        "does not come from the agent": bedrock(base_url=os.environ[BEDROCK].rpartition(".")[0]),
        "other credentials": bedrock(aws_access_key="AKIDOTHER", aws_secret_key="dummy"),
    }
    for reason, client in strangers.items():
        with pytest.raises(anthropic.PermissionDeniedError, match=reason):
            converse(client, MODEL, 1)
    assert not provider.seen


def test_a_signer_takes_the_profile_that_the_agent_has(launch, proxy, provider, write_user_file):
    lines = (f"{name.lower()} = {value}" for name, value in AWS_KEYS.items())
    write_user_file(".aws/credentials", "\n".join(["[work]", *lines]))
    started = signer.start_signer({**os.environ, "AWS_PROFILE": "work"})
    other_keys = {"AWS_SECRET_ACCESS_KEY": "not the profile's"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clouds, "start_signer", lambda variables: started)
        launch(BEDROCK, **other_keys)

    converse(bedrock(aws_profile="work"), MODEL, 1)

    assert provider.last.scope == ("eu-west-1", "bedrock")
    proxy.settle()
    stored = b"".join(path.read_bytes() for path in proxy.home.rglob("*") if path.is_file())
    assert not any(secret.encode() in stored for secret in (*AWS_KEYS.values(), started.secret))


def test_without_credentials_there_is_no_signer():
    with pytest.raises(signer.CredentialsError, match="no AWS credentials"):
        signer.start_signer(os.environ)


def test_gemini_on_vertex_has_memory_and_a_receipt(launch, provider, cli):
    from google import genai

    cli("memory", "add", "Staging listens on port 9000")
    launch("GOOGLE_VERTEX_BASE_URL")
    with genai.Client(vertexai=True, api_key="dummy") as client:
        reply = client.models.generate_content(
            model="gemini-3-pro", contents=QUESTION[0]["content"]
        )
    assert reply.text == "Done." and "9000" in provider.last.text
    assert receipt(cli)["input_tokens"] == len(provider.last.raw) // 4
