"""Decode a text file as people save it: UTF-8, UTF-16 or UTF-32, with or without a mark, or Windows-1252."""

import codecs
from pathlib import Path

from taulab.core.errors import InputError

__all__ = ["decode_text", "read_text", "sniff_encoding"]

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_END_OF_DOS_FILE = "\x1a"


def sniff_encoding(head: bytes) -> str | None:
    """The encoding that a file's first bytes prove, or None if it may be either UTF-8 or Windows-1252."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # In UTF-16, every other byte of Latin text is zero.
    even, odd = head[:400:2], head[1:400:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 10:
            return encoding
    return None


def decode_text(data: bytes, name: str) -> str:
    """The text of a file called `name`, with no byte-order mark and with `\\n` ending every line."""
    proven = sniff_encoding(data)
    try:
        text = data.decode(proven or "utf-8")
    except UnicodeDecodeError as error:
        # Valid multi-byte UTF-8 elsewhere means a damaged file; Windows-1252 would garble it without complaint.
        if proven or not data.decode(errors="ignore").isascii():
            raise InputError(
                f"{name}: not valid {(proven or 'utf-8').upper()} text at byte {error.start:,}. "
                "It may be cut short or mix encodings; save it again as UTF-8."
            ) from None
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            raise InputError(f"{name}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name}: not a text file (it holds zero bytes).")
    return text.lstrip("\ufeff").rstrip(_END_OF_DOS_FILE).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | Path, *, max_bytes: int = 10_000_000) -> str:
    """Read and decode a file. One that is missing, unreadable, too large or not text raises InputError."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes.")
    return decode_text(data, str(path))
