"""The commands that error messages give work as typed, outside the environment."""

import os
import shlex
import subprocess
import sys

import pytest
from huggingface_hub import constants

from embedlib import _commands, load_token_vectors
from scripts.chapters import ROOT
from tests.servers import MockHub, as_the_hub


def typed(command, folder, **settings):
    env = {"PATH": os.defpath, "HOME": str(folder), **settings}
    return subprocess.check_output(command, shell=True, cwd=folder, env=env, text=True)


@pytest.mark.slow
def test_the_advice_of_an_offline_call_fills_that_calls_cache(tmp_path, monkeypatch):
    class Hub(MockHub):
        commits, refs, sent = {"0" * 40: {"config.json": b"{}"}}, {"main": "0" * 40}, []

    with as_the_hub(Hub, tmp_path / "Zoë's models", monkeypatch):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
        monkeypatch.delenv("HF_HOME", raising=False)
        with pytest.raises(ConnectionError) as caught:
            load_token_vectors("some/model")
        command = str(caught.value).partition("a network: ")[2]
        names = "OFFLINE", "DISABLE_UPDATE_CHECK", "DISABLE_TELEMETRY"
        settings = {f"HF_HUB_{name}": "1" for name in names}
        typed(command, tmp_path, HF_ENDPOINT=constants.ENDPOINT, **settings)
    assert list(tmp_path.glob("Zoë's models/hub/*/snapshots/*/config.json"))


def test_an_extra_is_added_to_the_clone_or_to_the_wheel(tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "install"]
    assert shlex.split(_commands.install_command("plot")) == [*pip, "-e", f"{ROOT}[plot]"]
    monkeypatch.setattr(_commands, "__file__", str(tmp_path / "embedlib" / "_commands.py"))
    assert shlex.split(_commands.install_command("plot")) == [*pip, "embedlib[plot]"]


def test_on_windows_a_command_is_written_for_powershell(monkeypatch):
    monkeypatch.setattr(_commands, "_IS_WINDOWS", True)
    monkeypatch.setattr(sys, "executable", r"C:\Zoë's book\python.exe")
    assert (
        _commands.python_command("pip", "list", HF_HOME=r"D:\my models")
        == r"$env:HF_HOME='D:\my models'; & 'C:\Zoë''s book\python.exe' '-m' 'pip' 'list'"
    )
