"""Content encodings, decoded under a limit."""

import io
import zlib
from collections.abc import Callable, Iterator

CHUNK = 1 << 20


class UndecodableError(Exception):
    """The encoding is unknown, or the bytes are not in it."""


class TooLargeError(Exception):
    """The decoded body would pass the limit."""


def decode(body: bytes, content_encoding: str, limit: int) -> bytes:
    """As much as can be decoded, so that a stream that was cut short still gives its start."""
    for name in reversed(content_encoding.lower().replace(",", " ").split()):
        if name == "identity":
            continue
        if name not in _DECODERS:
            raise UndecodableError(name)
        decoded = io.BytesIO()
        for chunk in _DECODERS[name](body):
            if decoded.tell() + len(chunk) > limit:
                raise TooLargeError
            decoded.write(chunk)
        body = decoded.getvalue()
    return body


def _inflate(body: bytes) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        while chunk := inflater.decompress(body, CHUNK):
            yield chunk
            body = inflater.unconsumed_tail
            if inflater.eof:  # gzip may hold several members
                body, inflater = inflater.unused_data, zlib.decompressobj(zlib.MAX_WBITS | 32)
    except zlib.error as error:
        raise UndecodableError(error) from error


def _unzstd(body: bytes) -> Iterator[bytes]:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
    try:
        while chunk := reader.read(CHUNK):
            yield chunk
    except zstandard.ZstdError as error:
        raise UndecodableError(error) from error


def _unbrotli(body: bytes) -> Iterator[bytes]:
    import brotli

    decompressor = brotli.Decompressor()
    try:
        while chunk := decompressor.process(body, output_buffer_limit=CHUNK):
            yield chunk
            body = b""
    except brotli.error as error:
        raise UndecodableError(error) from error


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "zstd": _unzstd,
    "br": _unbrotli,
}
