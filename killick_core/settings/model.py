"""Settings of the optional model endpoint."""

from dataclasses import dataclass, field
from typing import Literal

from killick_core.agents import AGENTS
from killick_core.settings.fields import URL, setting

ENDPOINT = "model"  # stands for `model.url`, where an agent's name could
LEARNERS = (ENDPOINT, *(agent.name for agent in AGENTS if agent.can_be_asked))


@dataclass(frozen=True)
class ModelSettings:
    url: str = setting("", "The endpoint's base URL. Empty means no model.", pattern=f"^$|{URL}")
    api: Literal["openai", "anthropic"] = setting("openai", "Which API the endpoint speaks.")
    name: str = setting("", "The model to ask.")
    api_key: str = field(
        default="", repr=False, metadata={"description": "The endpoint's own key."}
    )
    timeout_seconds: float = setting(60.0, "How long to wait for an answer.", gt=0)
    learn_with: str = setting(
        "", "Run `killick learn` in the background, with this endpoint (`model`) or that agent."
    )

    def __post_init__(self) -> None:
        if self.url and not self.name:
            raise ValueError("model.url is set, so model.name must be too")
        if self.learn_with and self.learn_with not in LEARNERS:
            raise ValueError(f"model.learn_with should be one of {', '.join(LEARNERS)}")
