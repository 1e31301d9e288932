"""A model endpoint for `killick learn`, which serves answers that were written beforehand.

A question is known by its digest. One that has no answer yet is answered NONE and written to
`questions/`; its answer goes in any `answers/*.txt`, below the same `=== key ===` line.
Questions do not depend on earlier answers, so one run collects them all.
"""

import hashlib
import re
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

FILE_CHARACTERS = 45_000

_HEADING = re.compile(r"(?m)^=== (\w+) ===\s*$")


class RecordedModel:
    def __init__(self, folder: Path, project: Path) -> None:
        self._folder, self._project = folder, str(project)
        self._answers: dict[str, str] = {}
        for path in sorted(folder.glob("answers/*.txt")):
            _, *pieces = _HEADING.split(path.read_text(encoding="utf-8"))
            self._answers |= zip(pieces[::2], pieces[1::2], strict=True)
        self._instructions = ""
        self.unanswered: dict[str, str] = {}
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._answer)
        self.server = TestServer(app)

    @property
    def settings(self) -> list[str]:
        return [f"KILLICK_MODEL__URL={self.server.make_url('/v1')}", "KILLICK_MODEL__NAME=recorded"]

    def write_questions(self) -> None:
        """In time order, in a few files that each open with the instructions."""
        files: list[str] = []
        for key, question in self.unanswered.items():
            if not files or len(files[-1]) + len(question) > FILE_CHARACTERS:
                files.append(f"{self._instructions}\n")
            files[-1] += f"\n=== {key} ===\n{question}\n"
        for number, text in enumerate(files, 1):
            (self._folder / "questions").mkdir(parents=True, exist_ok=True)
            (self._folder / f"questions/{number}.txt").write_text(text, encoding="utf-8")

    async def _answer(self, request: web.Request) -> web.Response:
        self._instructions, question = (m["content"] for m in (await request.json())["messages"])
        # The project's folder differs from run to run, and with it where a long text is cut.
        question = question.replace(self._project, "/project")
        openings = re.findall(r"(?m)^User(?: \(.*?\))?: .{0,80}", question)
        gist = "\n".join(opening.partition("/")[0] for opening in openings)
        key = hashlib.sha256(gist.encode()).hexdigest()[:10]
        if (answer := self._answers.get(key)) is None:
            self.unanswered.setdefault(key, question)
        return web.json_response({"choices": [{"message": {"content": answer or "NONE"}}]})
