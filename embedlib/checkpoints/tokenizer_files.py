"""Number a checkpoint's tokens from its files, as transformers does."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from embedlib._tokenizer_json import added_tokens, model_tokens
from embedlib.checkpoints.files import Checkpoint
from embedlib.checkpoints.tokens import Tokens

# transformers appends special tokens to a vocabulary in this order.
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
_FAIRSEQ_CLASSES = ("PhobertTokenizer", "BertweetTokenizer")
_M2M100_KINDS = ("M2M100Tokenizer", "SMALL100Tokenizer", "m2m_100")
# M2M100's language tokens follow its vocabulary, and need not be in any file.
_M2M100_LANGUAGES = {
    "m2m100": """af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es
        et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy id ig ilo is it ja
        jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc
        or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk
        ur uz vi wo xh yi yo zh zu""",
    "wmt21": "en ha is ja cs ru zh de",
}


def read_tokens(checkpoint: Checkpoint, wait: bool = True) -> Tokens:
    """Read ``tokenizer.json``, or else ``vocab.json`` or ``vocab.txt``.

    Args:
        wait: If False, skip the files that are not cached while the Hub is
            down, as long as a cached one holds a vocabulary.
    """
    skipped = []

    def may_read(name: str) -> bool:
        if not (wait or checkpoint.source.can_tell(name)):
            skipped.append(name)
        return name not in skipped

    def read(name: str) -> dict[str, Any]:
        return (checkpoint.json(name) if may_read(name) else None) or {}

    settings = read("tokenizer_config.json")
    config = checkpoint.config | settings
    kind = config.get("tokenizer_class") or config.get("model_type")
    # transformers ignores a tokenizer.json of these classes.
    spec = {} if kind in _FAIRSEQ_CLASSES else read("tokenizer.json")
    if spec:
        tokens = Tokens({n: t for t, n in model_tokens(spec)}, spec=spec)
    elif vocab := read("vocab.json"):
        _require_ids(vocab, checkpoint.name)
        tokens = Tokens({n: token for token, n in vocab.items()})
        if kind in _M2M100_KINDS:
            codes = _M2M100_LANGUAGES[settings.get("language_codes", "m2m100")]
            for n, code in enumerate(codes.split(), len(vocab)):
                tokens.add(n, f"__{code}__", special=True)
    elif may_read("vocab.txt") and (path := checkpoint.file("vocab.txt")):
        lines = _read_lines(path)
        tokens = Tokens(dict(enumerate(lines)))
        if lines and all(re.fullmatch(r".+ \d+", line) for line in lines):
            tokens = _number_as_fairseq(lines)
            settings = {"mask_token": "<mask>"} | settings
    elif skipped:
        return read_tokens(checkpoint)
    else:
        raise FileNotFoundError(
            f"{checkpoint.name} has no tokenizer.json, vocab.json or "
            "vocab.txt. Save the tokenizer beside the model, with "
            "tokenizer.save_pretrained(folder)."
        )

    for entry in added_tokens(spec):
        tokens.add(entry["id"], entry["content"], bool(entry.get("special")))
    for n, entry in (settings.get("added_tokens_decoder") or {}).items():
        tokens.add(int(n), entry["content"], bool(entry.get("special")))
    if not spec:
        settings |= read("special_tokens_map.json")
    special = list(_special_tokens(settings))
    for token, n in ({} if spec else read("added_tokens.json")).items():
        tokens.add(n, token, token in special)
    _require_ids({t: n for n, t in tokens.by_id.items()}, checkpoint.name)
    known = set(tokens.by_id.values())
    unnumbered = dict.fromkeys(t for t in special if t not in known)
    for n, token in enumerate(unnumbered, tokens.size):
        tokens.add(n, token, special=True)
    tokens.is_partial = bool(skipped)
    return tokens


def _read_lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip(" \n")
    except UnicodeError as error:
        raise ValueError(f"{path} is not UTF-8 ({error}).") from error
    lines = text.split("\n") if text else []  # splitlines cuts at U+2028 too
    return [line.rstrip(" ") or line for line in lines]


def _number_as_fairseq(lines: list[str]) -> Tokens:
    """Number ``token count`` lines, after four tokens that are not listed."""
    ids = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}
    for line in lines:
        ids[line.strip().rpartition(" ")[0]] = len(ids)
    return Tokens({n: token for token, n in ids.items()})


def _special_tokens(settings: dict[str, Any]) -> Iterator[str]:
    """Yield the special tokens that a tokenizer's settings name."""
    entries = [settings.get(f"{role}_token") for role in _ROLES]
    for key in ("extra_special_tokens", "additional_special_tokens"):
        more = settings.get(key) or []
        entries += more.values() if isinstance(more, dict) else more
    for entry in filter(None, entries):
        yield entry["content"] if isinstance(entry, dict) else entry


def _require_ids(ids: dict[str, Any], model: str) -> None:
    for token, token_id in ids.items():
        if type(token_id) is not int or token_id < 0:
            raise ValueError(
                f"the tokenizer of {model} gives {token!r} the ID "
                f"{token_id!r:.40}, which cannot number a row."
            )
