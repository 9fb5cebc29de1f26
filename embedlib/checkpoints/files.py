"""The files of one checkpoint, in a folder or on the Hugging Face Hub."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

_WEIGHTS = "model.safetensors"
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")


class Checkpoint:
    """Fetches files, and reads tensors from them, only as they are needed."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.name = os.fspath(model)
        folder = Path(model).expanduser()
        self.folder = folder if folder.is_dir() else None
        self._fetched: dict[str, Path | None] = {}
        is_path = self.name.startswith((".", "/", "~")) or folder.is_file()
        if self.folder is None and (is_path or not isinstance(model, str)):
            raise FileNotFoundError(
                f"{self.name} is not a folder. Pass the folder that holds "
                "config.json, or a model's name on the Hugging Face Hub."
            )

    @cached_property
    def config(self) -> dict[str, Any]:
        config = self.json("config.json")
        if config is None:
            raise FileNotFoundError(f"{self.name} has no config.json.")
        return config

    def setting(self, name: str) -> Any:
        if name not in self.config:
            raise ValueError(f"config.json of {self.name} lacks {name}.")
        return self.config[name]

    def file(self, name: str) -> Path | None:
        """Where one of the checkpoint's files is, or None if it has none."""
        if self.folder is None:
            if name not in self._fetched:  # each asking is a trip to the Hub
                self._fetched[name] = self._download(name)
            return self._fetched[name]
        path = self.folder / name
        return path if path.is_file() else None

    def json(self, name: str) -> dict[str, Any] | None:
        if (path := self.file(name)) is None:
            return None
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"{name} of {self.name} is not a JSON object ({error})."
            ) from error

    def find(self, *names: str) -> str | None:
        """The key of the first of these tensors that exists, at any prefix."""
        for name in names:
            keys = [k for k in self._shards if f".{k}".endswith(f".{name}")]
            if keys:
                return min(keys, key=len)
        return None

    def tensor(self, *names: str) -> Tensor:
        """The first of these tensors that exists, as float32."""
        key = self.find(*names)
        if key is None:
            raise ValueError(
                f"{self.name} has no tensor named {' or '.join(names)}."
            )
        with torch.device("cpu"), self._open(self._shards[key]) as file:
            if key not in file.keys():  # noqa: SIM118
                raise ValueError(
                    f"{self._shards[key]} of {self.name} lacks the tensor "
                    f"{key}, though the index lists it."
                )
            stored: Tensor = file.get_tensor(key)
        if not stored.is_floating_point() or stored.element_size() < 2:
            raise ValueError(
                f"{key} of {self.name} is {stored.dtype}; quantised "
                "checkpoints cannot be read."
            )
        # A copy, so that the result does not hold the whole file mapped.
        return stored.to(torch.float32, copy=True)

    @cached_property
    def _shards(self) -> dict[str, str]:
        """The file that holds each tensor."""
        if self.file(_WEIGHTS):
            with self._open(_WEIGHTS) as file:
                return dict.fromkeys(file.keys(), _WEIGHTS)
        if index := self.json(f"{_WEIGHTS}.index.json"):
            return dict(index.get("weight_map", {}))
        if any(map(self._exists, _PICKLES)):
            raise ValueError(
                f"{self.name} has only pickled weights (pytorch_model.bin), "
                "which can run code and are never opened. If you trust them, "
                "load the model in transformers and call save_pretrained()."
            )
        raise FileNotFoundError(f"{self.name} has no {_WEIGHTS}.")

    def _open(self, name: str) -> Any:
        from safetensors import SafetensorError, safe_open

        path = self.file(name)
        if path is None:
            raise FileNotFoundError(f"{self.name} lacks its shard {name}.")
        try:
            return safe_open(path, framework="pt")
        except SafetensorError as error:
            raise ValueError(
                f"{path} is truncated or damaged ({error}). Delete it and "
                "download it again."
            ) from error

    def _exists(self, name: str) -> bool:
        """Ask without downloading."""
        if self.folder is not None:
            return self.file(name) is not None
        from huggingface_hub import file_exists

        try:
            return file_exists(self.name, name)
        except OSError:
            return False

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except errors.LocalEntryNotFoundError as error:
            if self._known_absent(name):
                return None
            raise OSError(
                f"{name} of {self.name} is not cached, and the Hugging Face "
                f"Hub cannot be reached. Run `hf download {self.name} {name}` "
                "where there is a network, or pass a local folder."
            ) from error
        except errors.EntryNotFoundError:
            return None
        except (errors.HfHubHTTPError, errors.HFValidationError) as error:
            raise OSError(
                f"{self.name} is neither a folder nor a model that the "
                "Hugging Face Hub lets you read. Check the name; a gated "
                "model needs `hf auth login`."
            ) from error

    def _known_absent(self, name: str) -> bool:
        """Whether the cache shows, offline, that there is no such file."""
        from huggingface_hub import try_to_load_from_cache as cached

        entry = cached(self.name, name)
        index = cached(self.name, f"{name}.index.json")
        return isinstance(index, str) or not isinstance(entry, str | None)
