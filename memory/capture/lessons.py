"""Handing captured prompts to memory."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

from killick_core.local.project import project_with_id
from killick_core.model.conversation import Role
from killick_core.settings.load import SettingsError, load_settings
from killick_core.settings.memory import MemorySettings
from memory.capture.store import CaptureStore, Prompt, Session
from memory.capture.transcript import Transcript
from memory.learn.extraction import Utterance
from memory.learn.learning import learn, unlearn
from memory.store.memories import MemoryStore

BATCH = 200


def learn_from_prompts(
    home: Path, store: CaptureStore, progress: Callable[[str, int, int], None]
) -> Counter[str]:
    """Returns the number of new memories from each agent.

    Each prompt is a transaction of its own, so the proxy never waits long for memory's lock.
    """
    learned = Counter[str]()
    memories = MemoryStore(home)
    settings_of = cache(lambda project: project_settings(home, project))
    done, total = 0, store.count_unlearned()
    while prompts := store.unlearned(BATCH):
        progress("Learning", done, total)
        for prompt in prompts:
            lessons = learn(memories, _utterance(prompt), settings_of(prompt.session.project))
            learned[prompt.session.agent] += sum(not lesson.merged for lesson in lessons)
        store.mark_learned(prompts)
        done += len(prompts)
    memories.close()
    return learned


def unlearn_rewound(home: Path, session: Session, transcript: Transcript) -> None:
    """A prompt may have been learned from, on the wire or by a hook, before it was taken back."""
    rewound = [(turn.at, turn.words) for turn in transcript.rewound if turn.role is Role.USER]
    if rewound and session.project:
        standing = [turn.words for turn in transcript.turns if turn.role is Role.USER]
        with closing(MemoryStore(home)) as memories:
            unlearn(memories, session.project, session.wire_id, rewound, standing)


def _utterance(prompt: Prompt) -> Utterance:
    session = prompt.session
    project = session.project or None
    return Utterance(prompt.text, project, session.wire_id, session.agent, prompt.at, prompt.before)


def project_settings(home: Path, project: str) -> MemorySettings:
    """A project whose own file is broken, which its commands report, must not stop the others."""
    try:
        return load_settings(home, project_with_id(project, home) if project else None).memory
    except SettingsError:
        return load_settings(home).memory
