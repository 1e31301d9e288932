"""Moved to `killick_core.fence`."""

from killick_core.fence import CHARACTERS_PER_TOKEN, fence, one_line

__all__ = ["CHARACTERS_PER_TOKEN", "fence", "one_line"]
