"""A file's bytes with any compression taken off, and its lines of text."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, cast

from embedlib._progress import progress_bar
from embedlib.vectors.formats.base import (
    CHUNK,
    MAX_LINE,
    ReadContext,
    VectorFileError,
)
from embedlib.vectors.formats.records import Line

TEXT_CHUNK = 2**16  # small enough to stay in the cache while it is split
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (
    OSError,
    ValueError,
    RuntimeError,  # zip: encrypted, or an unknown method
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_NOT_VECTORS = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation)\b.*|thumbs\.db|\..*"
    r"|.*\.(md|json|html?|pdf|ya?ml|ini)",
    re.IGNORECASE,
)
# Marking bad bytes, where "strict" would raise, keeps the lines before them.
_BAD_BYTES = "\udfff"  # a lone surrogate, which valid text cannot hold
codecs.register_error(
    "embedlib.mark", lambda e: (_BAD_BYTES, cast(Any, e).end)
)


class BrokenStream(VectorFileError):
    """The bytes stop here, though they should go on."""


class Stream:
    """Bytes that can be looked at before they are read.

    Damage is raised only once all the bytes before it have been read.

    Args:
        pull: Gives some more bytes, at most as many as asked; none at the end.
        path: The file that holds just these bytes, if there is one.
    """

    def __init__(
        self, pull: Callable[[int], bytes], path: Path | None = None
    ) -> None:
        self.path = path
        self.damage: BrokenStream | None = None
        self._pull = pull
        self._held = b""

    def peek(self, size: int) -> bytes:
        """The next ``size`` bytes, or fewer at the end."""
        parts = [self._held] if self._held else []
        held = len(self._held)
        while held < size and (part := self._more(size - held)):
            parts.append(part)
            held += len(part)
        self._held = b"".join(parts)
        return self._held[:size]

    def read(self, size: int = CHUNK) -> bytes:
        data = self.peek(size)
        self._held = self._held[len(data) :]
        if size and not data and self.damage:
            raise self.damage
        return data

    def _more(self, size: int) -> bytes:
        try:
            return b"" if self.damage else self._pull(size)
        except BrokenStream as error:  # from the stream that this one unpacks
            self.damage = error
        except EOFError:
            self.damage = BrokenStream("the compressed data is truncated")
        except _DAMAGE as error:
            self.damage = BrokenStream(
                f"the data is damaged or truncated ({error})"
            )
        return b""


@contextmanager
def open_stream(
    path: Path, member: str | None, progress: bool
) -> Iterator[Stream]:
    """Open a file, unpacking it if its first bytes say so."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        size, inner = path.stat().st_size, cast(Any, file)
        if file.peek(4)[:4] in (b"PK\3\4", b"PK\5\6"):
            inner, size = _open_member(file, member, stack)
        elif member is not None:
            raise VectorFileError(f"member={member!r}, but this is no zip.")
        bar = stack.enter_context(
            progress_bar(progress, path.name, total=size, unit="B")
        )

        def pull(count: int) -> bytes:
            data: bytes = inner.read1(count)
            bar.update(len(data))
            return data

        stream = Stream(pull, path if inner is file else None)
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, stream.peek(10)):
                stream = Stream(stack.enter_context(unpack(stream)).read1)
                break
        try:
            yield stream
        except BrokenStream as error:
            raise VectorFileError(f"{error}.") from None
        except VectorFileError as error:
            # Damage to the packing explains whatever was wrong inside it.
            if stream.damage is None or str(stream.damage) in str(error):
                raise
            raise VectorFileError(f"{stream.damage}; {error}") from None


def read_lines(stream: Stream, context: ReadContext) -> Iterator[Line]:
    """Yield each line of text, with its number.

    A token may hold a carriage return, so that ends a line only in a file with
    no line feeds, as Excel for Mac saves it.
    """
    import webencodings

    head = stream.peek(2**20)
    line_end = "\r" if b"\r" in head and b"\n" not in head else "\n"
    name = context.encoding
    errors = "embedlib.mark" if context.errors == "strict" else context.errors
    encoding = webencodings.Encoding(name, codecs.lookup(name))
    decoder = webencodings.IncrementalDecoder(encoding, errors)
    # webencodings would take UTF-32's byte order mark for UTF-16's.
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        name = "utf-32"
        decoder = codecs.getincrementaldecoder(name)(errors)
    number, tail, chunk = 1, "", head
    while chunk:
        try:
            chunk = stream.read(TEXT_CHUNK)
            text = decoder.decode(chunk, final=not chunk)
        except BrokenStream as error:
            raise BrokenStream(f"{error} after line {number - 1}") from None
        except UnicodeError:  # bytes that the caller's errors= cannot handle
            text = _BAD_BYTES
        text, bad, _ = text.partition(_BAD_BYTES)
        lines = text.split(line_end)
        lines[0] = tail + lines[0]
        if len(lines[0]) > MAX_LINE:
            raise VectorFileError(f"line {number} is longer than 16 MiB.")
        tail = lines.pop()
        yield from enumerate([line + line_end for line in lines], number)
        number += len(lines)
        if bad and chunk:
            if hasattr(decoder, "encoding"):  # a byte order mark may change it
                name = decoder.encoding.name
            raise context.encoding_error(f"line {number}", name)
        if bad:
            raise BrokenStream(
                f"line {number} is truncated inside a character, or the file "
                "has another encoding="
            )
    if tail:
        yield number, tail


def _open_member(
    file: Any, member: str | None, stack: ExitStack
) -> tuple[Any, int]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
        name = _choose_member(archive.namelist(), member)
        opened = stack.enter_context(archive.open(name))
    except VectorFileError:
        raise
    except (*_DAMAGE, EOFError) as error:
        raise VectorFileError(
            f"the zip is truncated, damaged or locked ({error})."
        ) from error
    return opened, archive.getinfo(name).file_size


def _choose_member(names: list[str], member: str | None) -> str:
    if any(name.endswith("/data.pkl") for name in names):
        raise VectorFileError(
            "this is a pickle from torch.save, and is never unpickled. Load "
            "it yourself if you trust it, and call Vectors(tokens, weight)."
        )
    files = [name for name in names if not name.endswith("/")]
    if member is not None:
        if member not in files:
            raise VectorFileError(
                f"the zip has no member {member!r}; it holds {files}."
            )
        return member
    likely = [
        name
        for name in files
        if not _NOT_VECTORS.fullmatch(PurePosixPath(name).name)
    ]
    if len(likely) != 1:
        raise VectorFileError(
            f"the zip holds {likely or files or 'nothing'}; choose the vector "
            "file with member=."
        )
    return likely[0]
