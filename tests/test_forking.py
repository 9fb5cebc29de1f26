"""A forked kernel behaves as a new one does, in the ways that the notebooks' tests rely on."""

import sys

import nbformat
import pytest

from scripts import forking
from scripts.kernels import Client, new_manager

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="kernels are forked only on Linux"),
]


def output_of(code, folder):
    forking.start_server()
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    client = Client(notebook, km=new_manager(forked=True))
    [output] = client.execute(cwd=str(folder), cleanup_kc=True).cells[0].outputs
    return output


def test_a_kernel_has_the_imports_but_nothing_that_another_left(tmp_path):
    code = (
        "import os, sys; torch = sys.modules['torch']; "
        "print(hasattr(torch, 'left'), os.getcwd()); torch.left = 1"
    )
    for _ in range(2):
        assert output_of(code, tmp_path).text == f"False {tmp_path}\n"


def test_what_a_library_logs_is_the_cells_output(tmp_path):
    output = output_of(
        "import transformers; transformers.logging.get_logger().error('!')", tmp_path
    )
    assert output.name == "stderr" and "!" in output.text
