"""What users call to read a checkpoint."""

import os

import torch
from torch import nn

from embedlib.checkpoints.families import RECIPES, recipe_for
from embedlib.checkpoints.files import Checkpoint
from embedlib.checkpoints.matrix_key import find_matrix_key
from embedlib.checkpoints.tokenizer_files import read_tokens
from embedlib.vectors.table import Vectors


def load_token_vectors(
    model: str | os.PathLike[str],
    *,
    whole_words: bool = False,
    key: str | None = None,
    revision: str | None = None,
    subfolder: str | None = None,
) -> Vectors:
    """Read any model's token embeddings, named by its tokenizer's tokens.

    From the Hub, only the embedding matrix and the tokenizer are fetched.
    Spare rows past the tokenizer's last ID are left out. The embeddings are
    as stored, without any factor that the model multiplies them by.

    Args:
        model: A name on the Hugging Face Hub, or a local folder with
            safetensors weights, in one file or in shards.
        whole_words: Keep only tokens that begin a word (or end one, where the
            tokenizer marks ends) and are all letters or digits, under their
            plain spelling: ``"king"`` for ``"Ġking"``. Row numbers are then
            no longer token IDs.
        key: The embedding matrix's name in the checkpoint. Where there is
            doubt, the error lists the candidates.
        revision: A branch, tag or commit on the Hub; by default ``main``.
        subfolder: The folder of the repository that holds the model.

    Raises:
        OSError: The model or one of its files is missing or unreachable.
        ValueError: The embedding matrix cannot be identified, the tokenizer
            does not fit it, or a file is damaged.
    """
    checkpoint = _open_token_model(model, revision, subfolder)
    recipe = RECIPES.get(checkpoint.config.get("model_type", ""))
    if key is None and recipe is not None and not recipe.matrix_keys:
        raise ValueError(f"{checkpoint.name} has no token embeddings.")
    tokens = read_tokens(checkpoint, wait=False)
    if key is not None and key in checkpoint.shards:
        matrix = checkpoint.read(key)
    elif key is not None:
        matrix = checkpoint.tensor(key)
    elif recipe is not None:
        matrix = checkpoint.tensor(*recipe.matrix_keys)
    else:
        matrix = checkpoint.read(find_matrix_key(checkpoint, tokens.min_rows))
    if matrix.dim() != 2:
        raise ValueError(
            f"an embedding matrix is [V, D], got {list(matrix.shape)}."
        )
    if tokens.is_partial and len(tokens.by_id) != len(matrix):
        tokens = read_tokens(checkpoint)  # a skipped file may name more rows
    tokens.fit(len(matrix), checkpoint.name)
    if whole_words:
        ids = tokens.whole_words()
        return Vectors(list(ids), matrix[list(ids.values())])
    return Vectors(tokens.names(), matrix[: tokens.size])


def load_input_layer(
    model: str | os.PathLike[str],
    *,
    revision: str | None = None,
    subfolder: str | None = None,
) -> nn.Module:
    """Rebuild all that comes before a model's first block.

    The layer is in float32 and eval mode, and gives the ``hidden_states[0]``
    of transformers; for T5 and BART, that of the encoder. For a text model it
    is an :class:`InputEmbedding`; for ViT it maps images ``[B, C, h, w]``.
    The padding token keeps its embedding. The arguments are those of
    :func:`load_token_vectors`. The :doc:`/book/reference/api/checkpoints` page
    lists the families of models that it knows.

    Raises:
        OSError: The model or one of its files is missing or unreachable.
        ValueError: Its family is unknown, or its files are damaged.
    """
    checkpoint = Checkpoint(model, revision, subfolder)
    with torch.device("meta"):
        return recipe_for(checkpoint).input_layer(checkpoint).eval()


def load_attention_positions(
    model: str | os.PathLike[str],
    *,
    layer: int | None = None,
    revision: str | None = None,
    subfolder: str | None = None,
) -> nn.Module:
    """Rebuild the positions that a model applies inside attention.

    That is a :class:`RotaryPositions` or an :class:`AlibiBias`, read from the
    config alone, or the encoder's :class:`RelativeBias`. Arguments not listed
    here are those of :func:`load_token_vectors`. The
    :doc:`/book/reference/api/checkpoints` page lists the families of models
    that it knows.

    Args:
        layer: The block's index, counted from 0. It is needed where blocks
            differ, as in Gemma 3 and ModernBERT.

    Raises:
        IndexError: The model has no such layer.
        OSError: The model or one of its files is missing or unreachable.
        ValueError: Its family is unknown, or adds its positions to the input,
            or its layers differ and none was named.
    """
    checkpoint = Checkpoint(model, revision, subfolder)
    build = recipe_for(checkpoint).attention_positions
    if build is None:
        raise ValueError(
            f"{checkpoint.name} adds its positions to the input, not inside "
            "attention. Use load_input_layer()."
        )
    with torch.device("meta"):
        built = build(checkpoint)
    if isinstance(built, nn.Module):  # all layers are alike
        built = [built] * _count_layers(checkpoint, layer)
    if layer is None:
        kinds = list(map(repr, built))
        other = [n for n, kind in enumerate(kinds) if kind != kinds[0]]
        if other:
            raise ValueError(
                f"the layers of {checkpoint.name} differ in their positions: "
                f"layer 0 has {kinds[0]}, and layer {other[0]} has "
                f"{kinds[other[0]]}. Pass layer=."
            )
    if not -len(built) <= (layer or 0) < len(built):
        raise IndexError(
            f"{checkpoint.name} has {len(built)} layers, so no layer {layer}."
        )
    return built[layer or 0].eval()


def _open_token_model(
    model: str | os.PathLike[str], revision: str | None, subfolder: str | None
) -> Checkpoint:
    """Open a checkpoint that may lack a config, as static models do."""
    checkpoint = Checkpoint(model, revision, subfolder)
    source = checkpoint.source
    if source.can_tell("config.json") and source.has("config.json"):
        return checkpoint
    kinds, folder = checkpoint.modules()
    if folder.parts:
        checkpoint = Checkpoint(
            model, source.commit, str((subfolder or "") / folder)
        )
    is_static = "StaticEmbedding" in kinds
    config = None if is_static else checkpoint.json("config.json")
    checkpoint.config = config or {}
    return checkpoint


def _count_layers(checkpoint: Checkpoint, layer: int | None) -> int:
    """Return the number of layers, or just enough if the config lacks it."""
    for name in ("num_hidden_layers", "num_layers", "n_layer"):
        if checkpoint.config.get(name):
            return int(checkpoint.config[name])
    return abs(layer or 0) + 1
