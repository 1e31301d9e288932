"""Whether this install can run an embedding model. Some platforms have no onnxruntime."""

from importlib.util import find_spec

MISSING = "onnxruntime is not installed, as on Python 3.15, which has no build of it"
REMEDY = "Install Killick with `--python 3.13`, or set embeddings.enabled = false."


def is_installed() -> bool:
    return find_spec("onnxruntime") is not None
