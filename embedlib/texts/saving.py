"""Write a static encoder's folder, as ``reference/api/texts.md`` lays it out.

Several files cannot be replaced in one step. So ``model.safetensors`` holds
everything, and the others are copies for the programs that want them.
"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from embedlib._files import atomic_write
from embedlib.checkpoints.files import Checkpoint
from embedlib.checkpoints.weights import local_header
from embedlib.texts.loading import (
    FORMAT,
    MODULES,
    SETTINGS,
    VERSION,
    WEIGHTS,
    is_own_format,
    read_folder,
)
from embedlib.texts.prompts import choose_prompt, read_prompts
from embedlib.texts.tokenizing import BatchTokenizer

# Settings that may change: the prompts, which have a check of their own, and
# those that only describe the weights, the tokenizer or what wrote them.
REPLACEABLE = {
    "prompts",
    "default_prompt_name",
    "hidden_dim",
    "max_length",
    "embedding_dtype",
    "vocabulary_quantization",
    "model_type",
    "__version__",
}


def write_folder(
    folder: Path,
    rows: Tensor,
    tokenizer: BatchTokenizer,
    prompts: dict[str, str],
    default_prompt_name: str | None,
) -> None:
    """Save an encoder. This may change ``rows``, so pass a copy."""
    from safetensors.torch import save

    if tokenizer.skipped_id is not None:
        # sentence-transformers does not skip the unknown token, so zero it.
        rows[tokenizer.skipped_id] = 0
    if not (finite := rows.isfinite().all(dim=1)).all():
        raise ValueError(f"row {int(finite.byte().argmin())} is not finite.")
    choose_prompt(prompts, default_prompt_name)  # raises if they are invalid
    settings = {
        "similarity_fn_name": "cosine",
        "prompts": dict(prompts),
        "default_prompt_name": default_prompt_name,
    }
    contents = _json_files(rows.shape[1], tokenizer) | {SETTINGS: settings}
    _require_replaceable(folder, contents)

    files = {name: json.dumps(v).encode() for name, v in contents.items()}
    spec = torch.frombuffer(
        bytearray(files["tokenizer.json"]), dtype=torch.uint8
    )
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "unknown": "skipped" if tokenizer.skip_unknown else "counted",
        "cut": "characters" if tokenizer.cut_characters else "tokens",
        "settings": json.dumps(settings),
    }
    tensors = {"embeddings": rows.contiguous(), "tokenizer": spec}
    files[WEIGHTS] = save(tensors, metadata)
    folder.mkdir(parents=True, exist_ok=True)
    old_prompts = _prompt_settings(Checkpoint(folder).json(SETTINGS))
    # The stack unwinds in reverse, so the weights are replaced first.
    with ExitStack() as stack:
        for name, content in files.items():
            draft = stack.enter_context(atomic_write(folder / name))
            draft.write_bytes(content)
        # Old prompts must never be found beside the new weights.
        if old_prompts != _prompt_settings(settings):
            (folder / SETTINGS).unlink(missing_ok=True)


def _json_files(dim: int, tokenizer: BatchTokenizer) -> dict[str, Any]:
    truncation = tokenizer.max_length and {
        "direction": "Right",
        "max_length": tokenizer.max_length,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    return {
        "tokenizer.json": tokenizer.spec | {"truncation": truncation},
        "config.json": {
            "model_type": "model2vec",
            "hidden_dim": dim,
            "normalize": True,
            "max_length": tokenizer.max_length,
        },
        "modules.json": [
            {
                "idx": n,
                "name": str(n),
                "path": f"{n}_{kind}" if n else ".",
                "type": f"sentence_transformers.models.{kind}",
            }
            for n, kind in enumerate(MODULES)
        ],
    }


def _require_replaceable(folder: Path, contents: dict[str, Any]) -> None:
    """Refuse to replace files unless nothing but a static encoder is lost."""
    paths = [folder / name for name in (WEIGHTS, *contents)]
    taken = [path for path in paths if path.exists() or path.is_symlink()]
    try:
        for path in taken:
            if path.is_symlink() or not path.is_file():
                raise ValueError(f"{path.name} is a link or a folder.")
        if taken:
            _require_nothing_lost(folder, contents)
    except (ValueError, FileNotFoundError) as error:
        raise FileExistsError(
            f"saving would overwrite {', '.join(p.name for p in taken)} in "
            f"{folder}. Save to another folder, because {error}"
        ) from error


def _require_nothing_lost(folder: Path, contents: dict[str, Any]) -> None:
    files = Checkpoint(folder)
    if not (folder / WEIGHTS).exists():
        raise ValueError(f"no static encoder is there: it has no {WEIGHTS}.")
    metadata = local_header(folder / WEIGHTS).metadata
    # A save of ours that was interrupted may lack the files beside it.
    if not (is_ours := is_own_format(files.name, metadata)):
        read_folder(folder)  # raises unless it is a static encoder and no more
    kinds, module_folder = files.modules()
    if module_folder.parts:
        raise ValueError(f"its model is in {module_folder}.")
    if kinds != MODULES and (kinds or not is_ours):
        raise ValueError(
            "its modules or its normalization would change: a saved encoder "
            "runs StaticEmbedding and then Normalize."
        )

    prompts = _prompt_settings(files.json(SETTINGS))
    # The prompts that we saved are a part of the encoder that is replaced.
    saved = _prompt_settings(json.loads(metadata.get("settings", "{}")))
    new = _prompt_settings(contents[SETTINGS])
    if prompts not in (_prompt_settings(None), saved, new):
        raise ValueError(f"the prompts in {SETTINGS} would be lost.")
    for name in ("config.json", SETTINGS):
        for key, value in (files.json(name) or {}).items():
            is_kept = value in (None, contents[name].get(key))
            if not is_kept and key not in REPLACEABLE:
                raise ValueError(f"{key}={value!r} in {name} would be lost.")


def _prompt_settings(settings: dict[str, Any] | None) -> Any:
    """Return the prompts that are not empty, and the default's name."""
    prompts, default_name = read_prompts(settings or {})
    return {name: text for name, text in prompts.items() if text}, default_name
