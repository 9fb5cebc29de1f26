"""How the scripts and the tests start kernels. It is a pytest plugin too, for nbval's.

Over TCP, a kernel's ports are chosen a second before it binds them, and it dies if another
connection takes one in between. So kernels talk through socket files, where the system has them.
"""

import os
from functools import partial
from tempfile import TemporaryDirectory

import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

from scripts.forking import ForkingProvisioner


def without_ports(manager: KernelManager) -> KernelManager:
    if os.name == "posix":
        manager.sockets = TemporaryDirectory()  # removed with the manager
        manager.transport, manager.ip = "ipc", f"{manager.sockets.name}/kernel"
    return manager


class Client(NotebookClient):
    def create_kernel_manager(self) -> KernelManager:
        return without_ports(super().create_kernel_manager())


def new_manager(*, forked: bool, **options: object) -> KernelManager:
    manager = without_ports(KernelManager(**options))
    if forked:
        manager.provisioner = ForkingProvisioner(parent=manager, kernel_spec=manager.kernel_spec)
    return manager


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--fork-kernels", action="store_true", help="import the large libraries only once"
    )


def pytest_configure(config: pytest.Config) -> None:
    import nbval.kernel

    start = nbval.kernel.start_new_kernel

    def start_kernel(**options: object) -> object:
        options["stderr"] = None  # nbval discards it, and with it the cause of a death
        try:
            return start(**options)
        except RuntimeError:  # no cell has run yet, so a second try hides no chapter's fault
            return start(**options)

    nbval.kernel.KernelManager = partial(new_manager, forked=config.getoption("fork_kernels"))
    nbval.kernel.start_new_kernel = start_kernel
