"""Choose a file's reader from its content."""

import codecs
import re
from pathlib import Path

from embedlib.vectors.formats import fasttext, native, text, word2vec
from embedlib.vectors.formats.base import (
    Contents,
    ReadContext,
    VectorFileError,
)
from embedlib.vectors.formats.stream import open_stream

FORMATS = (
    *("glove", "word2vec", "word2vec-binary", "fasttext"),
    *("csv", "tsv", "safetensors"),
)
_OTHER_FILES = {
    # If a number follows "<html>", it is a token and not the start of a page.
    rb"(?i)\s*<(!doctype html|html|head|\?xml)\b[^>]*+>(?![ \t,;]+[-+.\d])": (
        "this is an HTML or XML page, not vectors: the download probably "
        "saved a web page in the file's place."
    ),
    rb"version https://git-lfs": (
        "this is a Git LFS pointer, not the file itself. Run `git lfs pull`."
    ),
    rb"\x80[\x02-\x05]|\(dp\d+\n|ccopy_reg\n": (
        "this is a pickle, such as gensim's save() writes, and is never "
        "unpickled. If you trust it, open it in gensim and call "
        "save_word2vec_format()."
    ),
    rb"\x93NUMPY": (
        "this is a NumPy array, which has no tokens. Load it and call "
        "Vectors(tokens, weight)."
    ),
    rb"FiFu": (
        "this is a finalfusion file, which cannot be read. Convert it to "
        "word2vec's format with finalfusion's own tools."
    ),
    rb"(\d+ ){5}2166136261 \S \S": fasttext.FLORET,
    # Twelve small int32; the seventh and eighth name the loss and the model.
    rb"(?s)..\0\0.{20}[\1-\4]\0\0\0[\1-\3]\0\0\0": (
        "this is a fastText model in its earliest layout, which cannot be "
        "read. Use the .vec file that came with it."
    ),
    rb"(?s).{257}ustar(\x0000|  \x00)": (
        "this is a tar archive. Unpack it, and pass the vector file inside."
    ),
}


def read_file(
    path: Path, context: ReadContext, member: str | None, progress: bool
) -> Contents:
    wanted = context.format
    mismatch = f"format={wanted!r}, but this is"
    with open_stream(path, member, progress) as stream:
        if stream.peek(4) == fasttext.MAGIC:
            if wanted not in (None, "fasttext"):
                raise VectorFileError(f"{mismatch} a fastText model.")
            return fasttext.read(stream, context)
        if native.matches(stream.peek(9)):
            if wanted not in (None, "safetensors"):
                raise VectorFileError(f"{mismatch} a safetensors file.")
            return native.read(stream, context)
        if wanted == "safetensors":
            raise VectorFileError(f"{mismatch} no safetensors file.")
        may_be_binary = wanted in (None, "word2vec") and not context.delimiter
        if wanted == "word2vec-binary" or (
            may_be_binary and word2vec.matches(stream)
        ):
            return word2vec.read(stream, context)
        head = stream.peek(1024).removeprefix(codecs.BOM_UTF8)
        for pattern, message in _OTHER_FILES.items():
            if re.match(pattern, head):
                raise VectorFileError(message)
        return text.read(stream, context, member or path.name)
