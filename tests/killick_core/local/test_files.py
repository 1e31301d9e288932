import io

import pytest

from killick_core.errors import KillickError
from killick_core.local.files import decode_text, read_lines

TEXT = "café\r\n发\u010a\rlast\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_marked_file_reads_like_a_plain_one(encoding):
    content = f"\ufeff{TEXT}".encode(encoding)
    lines = ["café\n", "发\u010a\n", "last\n"]
    assert decode_text(content, "a") == "".join(lines)
    assert decode_text(content, "a", newline="") == TEXT
    assert list(read_lines(io.BufferedReader(io.BytesIO(content)), "strict")) == lines


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_another_encoding_is_refused_with_its_line(mark):
    with pytest.raises(KillickError, match="notes, line 3: not valid text"):
        decode_text(mark + "a\nb\né\n".encode("cp1252"), "notes")
