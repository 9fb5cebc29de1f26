"""One commit of a model on the Hugging Face Hub, fetched as it is needed.

Whole files go into huggingface_hub's own cache. The rest goes into its assets
cache, under ``embedlib/<model>``: ``<ETag>/`` holds the header and the single
tensors of a weights file, and ``<commit>/`` records each file's ETag.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import huggingface_hub as hf
from huggingface_hub import constants, errors
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

from embedlib._commands import hf_command
from embedlib._files import atomic_write
from embedlib._progress import progress_bar
from embedlib.checkpoints.ranges import NoRanges, RemoteWeights
from embedlib.checkpoints.weights import Header, local_header

# Every model has one of these. Downloading it resolves the revision.
_FIRST_FILES = ("config.json", "modules.json", "tokenizer.json")


class Hub:
    """A checkpoint's files on the Hub. It fetches only what is asked for.

    A file counts as absent only if the Hub has said so. When neither the Hub
    nor the cache can tell, a method raises ``ConnectionError``.

    Attributes:
        progress: Makes the progress bar for a download of so many bytes.
    """

    def __init__(
        self, name: str, revision: str | None, subfolder: str
    ) -> None:
        self.name, self.subfolder = name, PurePosixPath(subfolder)
        self.progress: Callable[[int], Any] = lambda size: progress_bar(
            True, name, total=size, unit="B"
        )
        self._etags: dict[str, str] = {}
        self._is_down = False
        self._snapshot = self._resolve(revision)
        self.commit = self._snapshot.name

    def file(self, name: str) -> Path | None:
        """Return the path of a whole file, or None if it does not exist."""
        return self._download(name, self.commit) if self.has(name) else None

    def has(self, name: str) -> bool:
        """Return whether a file exists, without downloading it."""
        known = self._in_cache(name)
        return bool(self._etag(name)) if known is None else known

    def can_tell(self, name: str) -> bool:
        """Return whether :meth:`has` can answer without waiting to retry."""
        try:
            if self._in_cache(name) is None:
                self._etag(name, retry=False)
        except ConnectionError:
            return False
        return True

    def header(self, name: str) -> Header:
        """Return what a safetensors file holds."""
        with self._explain_errors(name), suppress(NoRanges):
            if weights := self._remote_weights(name):
                return weights.header()
        return local_header(self._download(name, self.commit))

    def tensor_file(self, name: str, key: str) -> Path:
        """Return a local safetensors file that has this tensor of a file."""
        with self._explain_errors(name), suppress(NoRanges):
            if weights := self._remote_weights(name):
                return weights.tensor_file(key)
        return self._download(name, self.commit)

    def _resolve(self, revision: str | None) -> Path:
        """Return the cache's folder for the commit that a revision names."""

        def is_uncached(name: str) -> bool:
            with self._explain_errors(name):
                found = hf.try_to_load_from_cache(
                    self.name, self._path(name), revision=revision
                )
            return not isinstance(found, str)

        # Try a cached file first: it answers at once when the network is down.
        for name in sorted(_FIRST_FILES, key=is_uncached):
            with suppress(FileNotFoundError):
                path = self._download(name, revision)
                return path.parents[len(self.subfolder.parts)]
        raise FileNotFoundError(
            f"{self.name} has no {self._path('config.json')}. Check the name. "
            "If the model is in a folder of the repository, pass that folder "
            "as subfolder."
        )

    def _download(self, name: str, revision: str | None) -> Path:
        with self._explain_errors(name):
            path = self._path(name)
            return Path(hf.hf_hub_download(self.name, path, revision=revision))

    def _in_cache(self, name: str) -> bool | None:
        """Return True if cached whole, False if known absent, or else None."""
        path, commit = self._path(name), self.commit
        found = hf.try_to_load_from_cache(self.name, path, revision=commit)
        if found is not None:
            return isinstance(found, str)
        # `hf download` saves the list of the commit's files.
        with suppress(errors.CachedRepoTreeNotFoundError):
            listed = hf.get_cached_repo_tree(self.name, revision=commit)
            if path not in {file.path for file in listed}:
                return False
        return None

    def _etag(self, name: str, retry: bool = True) -> str:
        """Return a file's ETag, or ``""`` if the file does not exist.

        This follows the client's rule: if a request fails, use the last
        answer, and retry only if there is none.
        """
        if name not in self._etags:
            file = quote(self._path(name), safe="")
            record = self._assets(self.commit) / f"{file}.etag"
            last = record.read_text() if record.is_file() else None
            try:
                etag = self._request_etag(name, retry and last is None)
            except OSError:
                if last is None:
                    raise
                etag = last
            if etag != last:
                with atomic_write(record) as draft:
                    draft.write_text(etag)
            self._etags[name] = etag
        return self._etags[name]

    def _request_etag(self, name: str, retry: bool = True) -> str:
        if self._is_down and not retry:
            raise ConnectionError("the last request to the Hub failed.")
        self._is_down = True
        try:
            with self._explain_errors(name):
                etag = hf.get_hf_file_metadata(
                    self._url(name),
                    timeout=constants.HF_HUB_ETAG_TIMEOUT,
                    retry_on_errors=retry,
                ).etag
            if not etag:
                raise OSError(f"the Hub sent no ETag for {self._label(name)}.")
        except FileNotFoundError:
            etag = ""
        self._is_down = False
        return etag

    def _remote_weights(self, name: str) -> RemoteWeights | None:
        """Return a file to read in ranges, or None if it is cached whole."""
        etag = "" if self._in_cache(name) else self._etag(name)
        blobs = self._snapshot.parents[1] / "blobs"  # shared by all commits
        if not etag or (blobs / etag).is_file():
            return None
        return RemoteWeights(
            url=self._url(name),
            label=self._label(name),
            etag=etag,
            folder=self._assets(etag),
            request_etag=lambda: self._request_etag(name),
            progress=self.progress,
        )

    @contextmanager
    def _explain_errors(self, name: str) -> Iterator[None]:
        """Turn the client's errors into an OSError that says what to do."""
        try:
            yield
        except errors.LocalEntryNotFoundError as error:
            raise self._explained(error.__cause__ or error, name) from error
        except (
            errors.HFValidationError,
            errors.OfflineModeIsEnabled,
            httpx.HTTPError,
        ) as error:
            raise self._explained(error, name) from error

    def _explained(self, error: BaseException, name: str) -> OSError:
        status, login = None, hf_command("auth", "login")
        if isinstance(error, errors.HfHubHTTPError):
            status = error.response.status_code
        if isinstance(error, errors.RevisionNotFoundError):
            return OSError(f"{self.name} has no such revision.")
        if isinstance(error, errors.GatedRepoError):
            return PermissionError(
                f"{self.name} is a gated model. Request access at "
                f"{constants.ENDPOINT}/{self.name}, and log in with a token "
                f"of the account that was given access: {login}"
            )
        no_model = errors.HFValidationError, errors.RepositoryNotFoundError
        if isinstance(error, no_model) or status in (401, 403):
            return OSError(
                f"{self.name} is neither a folder nor a model that the "
                "Hugging Face Hub lets you read"
                f"{f' (HTTP {status})' if status else ''}. Check the name; a "
                f"private model needs you to log in: {login}"
            )
        if status == 404:  # mirrors do not say EntryNotFound, as the Hub does
            return FileNotFoundError(f"{self._label(name)} does not exist.")
        if isinstance(error, errors.OfflineModeIsEnabled):
            cause, remedy = "HF_HUB_OFFLINE is set", "Unset it for one call"
        else:
            reason = f"HTTP {status}" if status else repr(error)
            cause = f"the Hugging Face Hub cannot be reached ({reason})"
            remedy = "Try again later"
        return ConnectionError(
            f"{self._label(name)} is not cached, and {cause}. {remedy}, "
            "pass a local folder, or run this where there is a network: "
            f"{hf_command('download', self.name)}"
        )

    def _path(self, name: str) -> str:
        return str(self.subfolder / name)

    def _label(self, name: str) -> str:
        return f"{self._path(name)} of {self.name}"

    def _url(self, name: str) -> str:
        return hf.hf_hub_url(self.name, self._path(name), revision=self.commit)

    def _assets(self, folder: str) -> Path:
        return hf.cached_assets_path(
            "embedlib", self.name, folder, assets_dir=constants.HF_ASSETS_CACHE
        )
