"""A results file as text, which is read a piece at a time."""

import codecs
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import IO

import charset_normalizer

from arena.errors import BadInput

FORMATS = "CSV, TSV, JSON Lines or PGN"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
BLOCK_BYTES = 2**20
LONGEST = 16_000_000
"""The characters of what must be held whole: a line, a cell, a JSON object or a PGN comment."""


class Text:
    """It may be read several times, so the file must be seekable. Lines end in a line feed."""

    def __init__(self, file: IO[bytes], file_name: str, encoding: str | None) -> None:
        self._file, self.file_name, self._given = file, file_name, encoding
        self._encoding = encoding or self._detect()
        note = "The file was read as Windows-1252. If names look wrong, give its --encoding."
        self.notes = [note] if not encoding and self._encoding == "cp1252" else []
        self.head = next(self.pieces(), "")
        if re.match(r"\s*+.*?\0", self.head):
            raise self._not_text()

    def pieces(self) -> Iterator[str]:
        held, begun = "", False
        for decoded in self._decoded():
            text = held + decoded if begun else decoded.lstrip("\ufeff")
            # The next piece may hold the rest of a line's ending.
            end = max(len(text.rstrip("\r")), len(text) - 2)
            text, held, begun = text[:end], text[end:], True
            if text:
                yield re.sub(r"\r\r?\n|\r", "\n", text)
        if held:
            yield "\n" * len(held)

    def whole_lines(self) -> Iterator[str]:
        """Pieces that end where a line does."""
        rest = ""
        for piece in self.pieces():
            lines, ending, rest = (rest + piece).rpartition("\n")
            if len(rest) > LONGEST:
                raise BadInput(
                    f"{self.file_name} has a line of over {LONGEST:,} characters. "
                    "Write one game a line, and leave out what is not needed to rate it."
                )
            if ending:
                yield lines + ending
        if rest:
            yield rest

    def _decoded(self) -> Iterator[str]:
        try:
            "".encode(self._encoding)  # Refuses a codec that is not for text, such as hex.
            yield from codecs.iterdecode(self._blocks(), self._encoding)
        except LookupError as error:
            raise BadInput(f"There is no encoding {self._given!r}. Try utf-8 or cp1251.") from error
        except ValueError as error:
            raise self._not_text() from error

    def _blocks(self) -> Iterator[bytes]:
        position = self._file.seek(0)
        while block := self._file.read(BLOCK_BYTES):
            position += len(block)
            yield block
            self._file.seek(position)

    def _detect(self) -> str:
        blocks: Iterator[bytes] = dropwhile(bytes.isascii, self._blocks())
        sample = b"".join(islice(blocks, 2))
        if len(sample) == 2 * BLOCK_BYTES:
            sample = _whole_characters(sample)
        # Names are not prose, and judging them as language misreads even valid UTF-8. Judging one
        # byte, the library takes the first of these encodings that fits the whole sample.
        match = charset_normalizer.from_bytes(
            sample, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise self._not_text()
        return match.encoding

    def _not_text(self) -> BadInput:
        return BadInput(
            f"{self.file_name} is not text in {self._given or 'UTF-8 or Windows-1252'}. Save it as "
            f"{FORMATS} in UTF-8, or give its --encoding, such as utf-16-le or cp1251."
        )


def _whole_characters(sample: bytes) -> bytes:
    """Without an end that may be part of a character: a high byte, or a surrogate of UTF-16."""
    end, step = len(sample), 4 if b"\0" in sample else 1
    while end > step and (sample[end - 1] > 0x7F or 0xD8 <= sample[end - 2] <= 0xDB):
        end -= step
    return sample[:end]
