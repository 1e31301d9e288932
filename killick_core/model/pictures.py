"""Pictures in an archived original, which holds each as a `data:` URL on a line of its own."""

import re

IMAGE_TOKENS = 1500

_PICTURE = re.compile(
    r"(?:\A|\n)data:(image/(?:png|jpeg|gif|webp));base64,([A-Za-z0-9+/]+=*)$", re.MULTILINE
)


def split_pictures(original: str) -> tuple[str, list[tuple[str, str]]]:
    """The text without them, and the media type and base64 data of each."""
    return _PICTURE.sub("", original), _PICTURE.findall(original)
