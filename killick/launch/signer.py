"""A launch's signer: the one process of Killick's that holds AWS credentials.

It runs with the agent's own variables, so botocore finds what the agent finds, and it ends with
its launch. `proxy.http.signing` is the other end.
"""

import atexit
import json
import os
import secrets
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from killick.launch.ports import PYTHON
from killick_core.errors import KillickError

if TYPE_CHECKING:
    from botocore.credentials import Credentials

SERVICES = ("bedrock", "bedrock-mantle", "aws-external-anthropic")
LONGEST_QUESTION = 1 << 20


class CredentialsError(KillickError):
    """The credentials that the agent uses are not to be had."""


@dataclass(frozen=True)
class Signer:
    port: int
    secret: str


def start_signer(variables: Mapping[str, str]) -> Signer:
    process = subprocess.Popen(
        [*PYTHON, "-m", __name__],
        env=variables,
        stdin=subprocess.PIPE,  # closes however the launcher and the agent end
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of this terminal's Ctrl-C
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    threading.Thread(target=process.wait, name="keep the signer", daemon=True).start()
    assert process.stdin and process.stdout
    os.set_inheritable(process.stdin.fileno(), True)  # the agent's, should the launcher be killed
    atexit.register(process.terminate)
    started = json.loads(process.stdout.readline() or '"its signer did not start"')
    if isinstance(started, str):
        raise CredentialsError(started)
    return Signer(**started)


class SigningServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.signer = Signer(self.server_address[1], secrets.token_hex(16))


class _Handler(socketserver.StreamRequestHandler):
    server: SigningServer

    def handle(self) -> None:
        answer: dict[str, str] | str
        try:
            question = json.loads(self.rfile.readline(LONGEST_QUESTION))
            if not secrets.compare_digest(question.pop("secret"), self.server.signer.secret):
                raise CredentialsError("it does not come from the agent that this launch started.")
            answer = _signature(**question)
        except Exception as error:  # the thread's boundary
            answer = str(error)
        self.wfile.write(json.dumps(answer).encode() + b"\n")


def _signature(scope: dict[str, Any], **request: Any) -> dict[str, str]:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    if scope["service"] not in SERVICES:
        raise CredentialsError(f"{scope['service']} is not a service for models.")
    credentials = _agents_credentials(scope["key_id"], scope["is_temporary"])
    signed = AWSRequest(**request)
    signing = SigV4Auth(credentials.get_frozen_credentials(), scope["service"], scope["region"])
    signing.add_auth(signed)
    return {name: value for name, value in signed.headers.items() if name not in request["headers"]}


@lru_cache(maxsize=1)  # so they are looked up again when the agent's change, as after a new login
def _agents_credentials(key_id: str, is_temporary: bool) -> "Credentials":
    """Those that the agent signed with. A role or a login gives each process its own keys."""
    from botocore.credentials import RefreshableCredentials

    issued = None
    for credentials in _credentials():
        if is_temporary and isinstance(credentials, RefreshableCredentials):
            issued = credentials
        elif credentials.access_key == key_id:
            return credentials
    if issued is None:
        raise CredentialsError("it was signed with other credentials than this launch's.")
    return issued


def _credentials() -> Iterator["Credentials"]:
    """Given both keys and a profile, AWS's Python SDK takes the keys, and Node's the profile."""
    from botocore.session import Session

    for profile in dict.fromkeys([None, os.environ.get("AWS_PROFILE") or None]):
        if credentials := Session(profile=profile).get_credentials():
            yield credentials


def _serve() -> None:
    try:
        if not next(_credentials(), None):
            raise CredentialsError("it found no AWS credentials")
    except Exception as error:  # the process's boundary
        print(json.dumps(str(error)))
        return
    server = SigningServer()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(json.dumps(vars(server.signer)), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve()
