"""A checkpoint's files, in a local folder."""

from pathlib import Path

from embedlib.checkpoints.weights import Header, local_header


class Folder:
    """A local folder, with the same methods as :class:`Hub`."""

    commit = None

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, name: str) -> Path | None:
        return self.path / name if self.has(name) else None

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def can_tell(self, name: str) -> bool:
        return True

    def header(self, name: str) -> Header:
        return local_header(self.path / name)

    def tensor_file(self, name: str, key: str) -> Path:
        return self.path / name
