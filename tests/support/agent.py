"""A scripted coding agent, which keeps its own history and resends all of it."""

import copy
import json
import time
from email.utils import formatdate

from tests.support.apis import APIS, Tool


class Agent:
    def __init__(
        self, proxy, api="messages", *, cwd=None, session="s1", model=None, stream=True, headers=()
    ):
        self.proxy, self.provider, self.api = proxy, proxy.provider, APIS[api]
        self.cwd, self.model, self.stream = cwd, model or self.api.model, stream
        self.headers = {"content-type": "application/json", "x-api-key": "dummy"}
        self.headers |= ({self.api.session_header: session} if session else {}) | dict(headers)
        self.items = []
        self.clock = time.time()  # sent as the Date header: add to it to let the cache expire

    def say(self, prompt, *rounds, reply="Done."):
        """One human turn. Each round is a Tool, or a list of Tools called together.

        Returns what the provider saw of the prompt's own request.
        """
        self.items += self.api.prompt(prompt)
        requests = []
        for tools in rounds:
            tools = [tools] if isinstance(tools, Tool) else tools
            requests.append(self.ask("Working on it.", tools))
            self.items += self.api.results(tools)
        requests.append(self.ask(reply))
        return requests[0]

    def ask(self, reply="Done.", tools=()):
        """Send the history, which must succeed, and add the reply to it."""
        self.provider.will_reply(reply, tools)
        response = self.post()
        self.provider.forget_replies()
        assert response.status_code == 200, response.text
        self.items += self.provider.last.reply_items
        return self.provider.last

    def post(self, body=None, headers=()):
        """Send the history, or another body, and return the HTTP response."""
        self.clock += 5
        headers = self.headers | {"date": formatdate(self.clock, usegmt=True)} | dict(headers)
        content = body if isinstance(body, bytes) else json.dumps(body or self.body()).encode()
        return self.proxy.client.post(self.proxy.url + self.path, content=content, headers=headers)

    def body(self):
        return self.api.request(self.items, self.cwd and str(self.cwd), self.model, self.stream)

    @property
    def path(self):
        method = "streamGenerateContent?alt=sse" if self.stream else "generateContent"
        return self.api.path.format(model=self.model, method=method)

    def fork(self):
        twin = copy.copy(self)
        twin.items, twin.headers = list(self.items), dict(self.headers)
        return twin

    def work(self, turns, lines=60):
        """Ordinary turns, each of which reads a new file."""
        for _ in range(turns):
            name = f"module_{len(self.items)}"
            self.say(
                f"Look through {name}.py and tidy it.", read(f"src/{name}.py", source(name, lines))
            )


def read(path, content):
    return Tool("Read", {"file_path": path}, content)


def source(name, lines=60):
    """About 13 tokens a line, and no two lines alike."""
    return "\n".join(f"{name}_total_{n} = price_{n * 7} * quantity + {n}" for n in range(lines))
