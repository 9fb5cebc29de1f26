"""Start kernels as copies of a process that has already imported the large libraries.

Importing them takes longer than many chapters do. Each chapter still gets a process of its own,
so it sees nothing that another has left. Forking is safe only on Linux, and not with CUDA.
"""

import logging
import multiprocessing
import os
import sys
import threading
from contextlib import suppress
from multiprocessing import forkserver
from typing import Any

from jupyter_client import KernelConnectionInfo, LocalProvisioner


def start_server() -> None:
    """Start the process to copy. Its libraries read the environment now, once for all kernels."""
    forkserver.set_forkserver_preload(["scripts.preloaded"])
    forkserver.ensure_running()


class ForkingProvisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        context = multiprocessing.get_context("forkserver")
        arguments = (self.parent.connection_file, options["env"], options["cwd"])
        self.process = context.Process(target=_run_kernel, args=arguments)
        self.process.start()
        return self.connection_info

    async def poll(self) -> int | None:
        return self.process.exitcode if self.process else 0

    async def wait(self) -> int | None:
        if self.process:
            self.process.join()
        code, self.process = await self.poll(), None
        return code

    async def send_signal(self, signum: int) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signum)


def _run_kernel(connection_file: str, environment: dict[str, str], folder: str) -> None:
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()  # so that a signal also reaches the processes that the chapter starts
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    threading.Thread(target=_end_with_parent, daemon=True).start()

    terminal = sys.stderr
    kernel = IPKernelApp.instance(parent_handle=1)  # has no parent to watch, and prints no banner
    kernel.initialize(["-f", connection_file])
    # What the libraries log belongs in the cell's output, where the tests can see it.
    for logger in logging.root.manager.loggerDict.values():
        for handler in getattr(logger, "handlers", []):
            if logger is not kernel.log and vars(handler).get("stream") is terminal:
                handler.setStream(sys.stderr)
    kernel.start()


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()
    os._exit(1)
