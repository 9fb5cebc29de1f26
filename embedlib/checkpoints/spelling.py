"""How tokenizers mark the edge of a word."""

from collections.abc import Callable, Collection
from functools import partial
from unicodedata import category

from embedlib._tokenizer_json import TokenizerJson, affixes, steps

Speller = Callable[[str], str]  # a token's word, or "" if it is only a piece

# Byte-level tokenizers spell each byte as one visible character: itself
# where that is visible, else the next unused one from U+0100.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
_TO_BYTE = {0x100 + n: byte for n, byte in enumerate(_HIDDEN)}


def speller(spec: TokenizerJson, tokens: Collection[str]) -> Speller:
    """Return the scheme that ``tokenizer.json`` declares, or infer one."""
    declared = list(steps(spec, "normalizer", "pre_tokenizer", "decoder"))
    as_bytes = any(step["type"] == "ByteLevel" for step in declared)
    text: Speller = _from_bytes if as_bytes else str
    prefix, suffix = affixes(spec)
    if suffix:
        return lambda token: text(_before_suffix(suffix, token))
    if prefix:
        return lambda token: text(_unless_prefixed(prefix, token))
    if as_bytes:
        return _byte_level
    for step in declared:
        if step["type"] == "Metaspace":
            return partial(_after_prefix, step.get("replacement", "▁"))
        if step["type"] == "Replace" and step["pattern"] == {"String": " "}:
            return partial(_after_prefix, step["content"])
    is_word_level = (spec.get("model") or {}).get("type") == "WordLevel"
    return str if is_word_level else _infer_speller(tokens)


def is_word(text: str) -> bool:
    """Check for only letters, digits and combining marks, as in Hindi."""
    return text[:1].isalnum() and all(category(c)[0] in "LMN" for c in text)


def _infer_speller(tokens: Collection[str]) -> Speller:
    """Infer the scheme from the mark that the most tokens have."""
    marks: dict[str, Speller] = {
        "##": partial(_unless_prefixed, "##"),
        "Ġ": _byte_level,
        "▁": partial(_after_prefix, "▁"),
        "</w>": partial(_before_suffix, "</w>"),
        "@@": str,  # pieces end in "@@", so is_word refuses them
    }
    mark = max(marks, key=lambda mark: sum(mark in t for t in tokens))
    if mark == "</w>" and "Ġ</w>" in tokens:  # CLIP's are bytes as well
        return lambda token: _from_bytes(_before_suffix(mark, token))
    return marks[mark]


def _from_bytes(token: str) -> str:
    try:
        return token.translate(_TO_BYTE).encode("latin-1").decode()
    except UnicodeError:  # part of a character
        return ""


def _byte_level(token: str) -> str:
    return _after_prefix(" ", _from_bytes(token))


def _after_prefix(mark: str, token: str) -> str:
    return token.removeprefix(mark) if token.startswith(mark) else ""


def _before_suffix(mark: str, token: str) -> str:
    return token.removesuffix(mark) if token.endswith(mark) else ""


def _unless_prefixed(mark: str, token: str) -> str:
    return "" if token.startswith(mark) else token
