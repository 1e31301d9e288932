"""The dashboard's and the metrics' routes."""

from pathlib import Path

from aiohttp import web

from killick.settings import Settings


def routes(home: Path, settings: Settings) -> list[web.RouteDef]:
    return []
