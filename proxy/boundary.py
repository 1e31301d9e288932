"""The released import path of `fail_open`."""

from killick_core.background import fail_open

__all__ = ["fail_open"]
