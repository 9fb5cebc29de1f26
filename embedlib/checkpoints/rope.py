"""A config's rotary settings, read as transformers reads them."""

from typing import Any

from embedlib.checkpoints.files import Checkpoint
from embedlib.positions.rotary import RotaryPositions
from embedlib.positions.scaling import TRAINED_LENGTH

FRACTION = "partial_rotary_factor"
GLOBAL, LOCAL = "full_attention", "sliding_attention"


def settings(checkpoint: Checkpoint, **aliases: str) -> dict[str, Any]:
    """Gather what newer configs keep in ``rope_parameters``.

    Args:
        aliases: The family's own names for settings at the top level.
    """
    config = checkpoint.config
    names = {"rope_theta": "rope_theta", FRACTION: FRACTION} | aliases
    top = {key: config[name] for key, name in names.items() if name in config}
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if GLOBAL in rope or LOCAL in rope:
        raise ValueError(
            f"{checkpoint.name} has rope_parameters for each kind of layer, "
            "which its family does not take."
        )
    if config.get(TRAINED_LENGTH):  # this one overrides the nested value
        rope = rope | {TRAINED_LENGTH: config[TRAINED_LENGTH]}
    return {"rope_theta": 10_000.0, **top, **rope}


def kind_of(rope: dict[str, Any]) -> str:
    return str(rope.get("rope_type") or rope.get("type") or "default")


def rotary(
    checkpoint: Checkpoint, rope: dict[str, Any], partial: bool = False
) -> RotaryPositions:
    """Build the rotary layer that these settings describe.

    Args:
        partial: Whether the family can rotate only part of a head. In the
            others, transformers ignores that setting unless there is scaling.
    """
    head_dim = checkpoint.config.get("head_dim") or (
        checkpoint.setting("hidden_size")
        // checkpoint.setting("num_attention_heads")
    )
    if (base := rope["rope_theta"]) is None:
        raise ValueError(f"rope_theta of {checkpoint.name} is null.")
    kind, rotary_dim, scaling = kind_of(rope), None, None
    if (partial or kind != "default") and rope.get(FRACTION) not in (None, 1):
        rotary_dim = int(head_dim * rope[FRACTION])
        if rotary_dim % 2:
            raise ValueError(
                f"{FRACTION}={rope[FRACTION]} of {checkpoint.name} rotates "
                f"{rotary_dim} dimensions, which do not make pairs."
            )
    if kind != "default":
        longest = checkpoint.setting("max_position_embeddings")
        scaling = {TRAINED_LENGTH: longest, **rope}
        for key in ("alpha", "short_mscale", "long_mscale"):
            scaling.pop(key, None)  # transformers ignores it in our families
        if kind == "dynamic":
            scaling[TRAINED_LENGTH] = longest
        if kind in ("yarn", "longrope") and scaling.get("factor") is None:
            scaling["factor"] = longest / scaling[TRAINED_LENGTH]
    return RotaryPositions(
        head_dim, base=base, scaling=scaling, rotary_dim=rotary_dim
    )


def by_layer(
    checkpoint: Checkpoint,
    is_global: list[bool],
    bases: tuple[str, str],
    scaled: tuple[str, ...],
) -> list[RotaryPositions]:
    """Build each layer's positions, where global and local layers differ.

    Args:
        is_global: Whether each layer attends to the whole text. The config's
            ``layer_types`` takes precedence.
        bases: The top-level names of the global and the local base.
        scaled: The kinds to which a top-level ``rope_scaling`` applies.
    """
    config = checkpoint.config
    given = config.get("rope_parameters") or {}
    if unknown := set(given) - {GLOBAL, LOCAL}:
        raise ValueError(
            f"rope_parameters of {checkpoint.name} must be given for each "
            f"kind of layer, but has {sorted(unknown)}."
        )
    layers = {}
    for kind, base in zip((GLOBAL, LOCAL), bases, strict=True):
        rope = {"rope_theta": config[base], FRACTION: config.get(FRACTION)}
        rope |= given.get(kind) or {"rope_type": "default"}
        if kind in scaled:
            rope |= config.get("rope_scaling") or {}
        if not rope.get("truncate", True):
            raise ValueError(
                f"{checkpoint.name} turns off truncate for one kind of layer, "
                "which transformers ignores."
            )
        layers[kind] = rotary(checkpoint, rope)
    kinds = [GLOBAL if each else LOCAL for each in is_global]
    kinds = config.get("layer_types") or kinds
    if unknown := set(kinds) - set(layers):
        raise ValueError(f"layer_types has the unknown {sorted(unknown)}.")
    return [layers[kind] for kind in kinds]
