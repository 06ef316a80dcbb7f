"""A file's text as UTF-8 bytes, in lines that end in a line feed."""

import io
import mmap
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pandas.io.common import get_handle, infer_compression

from fairmiss.errors import StudyError

MOST_BYTES = 4 * 10**9
_HEAD_BYTES, _CHUNK_BYTES = 300_000, 10**8
_CACHED_BYTES, _MAPPED_BYTES = 2**18, 2**20


class Text(NamedTuple):
    data: bytes | mmap.mmap
    encoding: str
    #: The file, if it holds just these bytes. pandas reads a file on several cores.
    file: Path | None

    @property
    def source(self) -> Path | io.BytesIO:
        return self.file or io.BytesIO(self.data)

    @property
    def head(self) -> str:
        return self.data[: self.data.find(b"\n", _HEAD_BYTES) + 1 or None].decode("utf-8-sig")

    def count_of(self, character: str) -> int:
        codes = np.frombuffer(self.data, np.uint8)
        pieces = range(0, len(codes), _CACHED_BYTES)
        return sum(int(np.count_nonzero(codes[start : start + _CACHED_BYTES] == ord(character))) for start in pieces)


def read_text(path: Path, encoding: str | None) -> Text:
    saved = data = _read_bytes(path)
    if encoding:
        data = str(data, encoding).encode()
    elif np.frombuffer(data, np.uint8).max(initial=0) > 127:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(data[:], user_encodings=["utf-8", "windows-1252", "macintosh"])
        encoding = decoded.original_encoding
        data = data if encoding == "utf-8" else (decoded.unicode_markup or "").encode()
    head = data[:_HEAD_BYTES]
    # Fixed-width exports may pad a cell with a NUL or two.
    if head.count(0) > len(head) / 500:
        raise StudyError(
            f"{path} is not text. Give delimited text, Excel, Parquet or Stata, with the ending that such files have. "
            'If it is UTF-16 with no byte-order mark, add encoding = "utf-16-le".'
        )
    if head[:-1].count(b"\r") > head.count(b"\r\n"):
        data = data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.find(b"\0") >= 0 or data[-1:] == b"\x1a":
        data = data[:].replace(b"\0", b"").removesuffix(b"\x1a")
    is_as_saved = data is saved and not infer_compression(path, "infer")
    return Text(data, (encoding or "utf-8").upper(), path if is_as_saved else None)


def _read_bytes(path: Path) -> bytes | mmap.mmap:
    if path.stat().st_size <= MOST_BYTES:
        if not infer_compression(path, "infer"):
            with path.open("rb") as file:  # Copying a large file takes half as long as parsing it.
                is_large = path.stat().st_size > _MAPPED_BYTES
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            data = b"".join(islice(iter(lambda: opened.handle.read(_CHUNK_BYTES), b""), MOST_BYTES // _CHUNK_BYTES))
            if not opened.handle.read(1):
                return data
    raise StudyError(f"{path} is past the limit of {MOST_BYTES / 1e9:g} GB of text. Use Parquet, or a sample.")
