"""One checkpoint's config and tensors, wherever its files are."""

import json
import os
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from embedlib.checkpoints.folder import Folder
from embedlib.checkpoints.weights import Header, read_tensor, require_content

if TYPE_CHECKING:
    from embedlib.checkpoints.hub import Hub

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
# A model with a head stores its base model under one of these names, or
# under the family's name.
_WRAPPERS = {"model", "transformer", "language_model", "roberta"}


class Checkpoint:
    """Reads settings and tensors only as they are needed.

    A file on the Hub that cannot be reached, and is not cached, raises
    ``ConnectionError``. It is never taken for a file that does not exist.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        revision: str | None = None,
        subfolder: str | None = None,
    ) -> None:
        self.name = os.fspath(model)
        self.source = _open_source(model, revision, subfolder or "")
        self._headers: dict[str, Header] = {}

    @cached_property
    def config(self) -> dict[str, Any]:
        config = self.json("config.json")
        if config is None:
            raise FileNotFoundError(f"{self.name} has no config.json.")
        return config

    def setting(self, name: str) -> Any:
        if self.config.get(name) is None:
            raise ValueError(f"config.json of {self.name} lacks {name}.")
        return self.config[name]

    def file(self, name: str) -> Path | None:
        """Return the path of a file, or None if it does not exist."""
        path = self.source.file(name)
        return path and require_content(path)

    def json(self, name: str) -> dict[str, Any] | None:
        if (path := self.file(name)) is None:
            return None
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"{name} of {self.name} is not a JSON object ({error})."
            ) from error

    def modules(self) -> tuple[list[str], PurePosixPath]:
        """Read the ``modules.json`` of sentence-transformers, if there is one.

        Returns:
            The class name of each module, and the folder of the first.
        """
        if (path := self.file("modules.json")) is None:
            return [], PurePosixPath()
        try:
            modules = json.loads(path.read_bytes())
            kinds = [module["type"].rpartition(".")[2] for module in modules]
            folder = PurePosixPath(modules[0]["path"])
            if folder.is_absolute() or ".." in folder.parts:
                raise ValueError(f"{folder} is outside the model")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(
                f"modules.json of {self.name} is damaged ({error!r})."
            ) from error
        return kinds, folder

    def find(self, *names: str) -> str | None:
        """Return the key of the first of these tensors that exists.

        The key may have any prefix. If several do, prefer the one that
        transformers would load.
        """
        own = {"", self.config.get("model_type"), *_WRAPPERS}
        for name in names:
            keys = [k for k in self.shards if f".{k}".endswith(f".{name}")]
            best = [
                k for k in keys if own >= {*k.removesuffix(name).split(".")}
            ]
            if len(keys := self.distinct(best or keys)) > 1:
                raise ValueError(
                    f"{self.name} has several tensors named {name}: "
                    f"{', '.join(keys)}. For its token embeddings, pass one "
                    "as key; for a whole layer, save the model alone."
                )
            if keys:
                return keys[0]
        return None

    def distinct(self, keys: list[str]) -> list[str]:
        """Return one of these keys for each stored tensor that they name."""
        if len(keys) < 2:
            return keys
        return list({self._locate(key): key for key in keys}.values())

    def shape(self, key: str) -> list[int]:
        shard, stored = self._locate(key)
        return self._header(shard).shapes[stored]

    def tensor(self, *names: str) -> Tensor:
        """Read the first of these tensors that exists, as float32."""
        key = self.find(*names)
        if key is None:
            raise ValueError(
                f"{self.name} has no tensor named {' or '.join(names)}."
            )
        return self.read(key)

    def read(self, key: str) -> Tensor:
        """Read the tensor with exactly this key, as float32."""
        shard, key = self._locate(key)
        stored = read_tensor(self.source.tensor_file(shard, key), key)
        if not stored.is_floating_point() or stored.element_size() < 2:
            raise ValueError(
                f"{key} of {self.name} is {stored.dtype}; quantised "
                "checkpoints cannot be read."
            )
        # A copy, so that the result does not hold the whole file mapped.
        return stored.to(torch.float32, copy=True)

    @cached_property
    def shards(self) -> dict[str, str]:
        """The file that holds each tensor."""
        chosen = self.config.get("transformers_weights")
        names = [chosen] if chosen else _WEIGHTS
        # In an outage, try cached names first: the others wait for retries.
        known = filter(self.source.can_tell, names)
        name = next(filter(self.source.has, chain(known, names)), None)
        if name is None and any(map(self.source.has, _PICKLES)):
            raise ValueError(
                f"{self.name} has only pickled weights (pytorch_model.bin), "
                "which can run code and are never opened. If you trust them, "
                "load the model in transformers and call save_pretrained()."
            )
        if name is None:
            raise FileNotFoundError(f"{self.name} has no {names[0]}.")
        if not name.endswith(".json"):
            return dict.fromkeys(self._header(name).stored_as(), name)
        shards = (self.json(name) or {}).get("weight_map")
        if not isinstance(shards, dict):
            raise ValueError(f"{name} of {self.name} lacks its weight_map.")
        return shards

    def _locate(self, key: str) -> tuple[str, str]:
        """Return the file that has a tensor, and its key there."""
        shard = self.shards[key]
        stored = self._header(shard).stored_as().get(key)
        if stored is None:
            raise ValueError(
                f"{shard} of {self.name} lacks the tensor {key}, though the "
                "index lists it."
            )
        return shard, stored

    def _header(self, shard: str) -> Header:
        if shard not in self._headers:
            if not self.source.has(shard):
                raise FileNotFoundError(
                    f"{self.name} lacks its shard {shard}."
                )
            self._headers[shard] = self.source.header(shard)
        return self._headers[shard]


def _open_source(
    model: str | os.PathLike[str], revision: str | None, subfolder: str
) -> "Folder | Hub":
    name, path = os.fspath(model), Path(model).expanduser()
    if path.is_dir() and revision is not None:
        raise ValueError(
            f"{name} is a local folder, which has no revisions. Leave "
            "revision out, or rename the folder to reach the Hub."
        )
    if (path / subfolder).is_dir():
        return Folder(path / subfolder)
    is_path = name.startswith((".", "/", "~")) or path.exists()
    if is_path or not isinstance(model, str):
        raise FileNotFoundError(
            f"{path / subfolder} is not a folder. Pass the folder that holds "
            "config.json, or a model's name on the Hugging Face Hub."
        )
    from embedlib.checkpoints.hub import Hub

    return Hub(name, revision, subfolder)
