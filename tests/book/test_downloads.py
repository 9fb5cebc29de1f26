"""A chapter's first run, in a real kernel with an empty cache, against a Hub on loopback."""

import os
import re
import subprocess

import nbformat
import pytest
import torch
from huggingface_hub import constants, try_to_load_from_cache
from safetensors.torch import save

from embedlib.checkpoints.files import Checkpoint
from embedlib.checkpoints.weights import read_tensor
from embedlib.course.advice import Advice
from embedlib.course.hub import front
from embedlib.course.hub.catalogue import GPT2, LLAMA, MODELS, WEIGHTS, Extent, Needs
from embedlib.course.hub.download import download, table_keys
from scripts.chapters import choose, needs_of
from scripts.kernels import Client
from tests.book.chapters import CHAPTERS, cells, tagged
from tests.servers import MockHub, as_the_hub, serving


class SlowHub(MockHub):
    """Every model has the same few megabytes."""

    keys = ("wte.weight", "word_embeddings.weight", "position_embeddings.weight")
    files = dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], b"{}")
    files |= {name: b"{}" for model in MODELS.values() for name in model.extras}
    files[WEIGHTS] = save({key: torch.zeros(2**20) for key in keys})
    commits, refs, sent, pause = {"0" * 40: files}, {"main": "0" * 40}, [], 0.05


def environment(cache, **settings):
    unset = ("HF_HUB_OFFLINE", "TQDM_DISABLE")
    return {k: v for k, v in os.environ.items() if k not in unset} | {
        "HF_HUB_CACHE": str(cache / "hub"),
        "HF_ASSETS_CACHE": str(cache / "assets"),
        **settings,
    }


def run(code, env, client=Client):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, code)))
    return client(notebook, allow_errors=True).execute(env=env).cells


@pytest.fixture(scope="module")
def offline_openings(tmp_path_factory):
    """The outputs of every chapter's cell of imports. One kernel serves them all."""
    env = environment(tmp_path_factory.mktemp("empty"), HF_HUB_OFFLINE="1")
    ran = run([tagged(chapter, "setup")[0].source for chapter in CHAPTERS], env)
    return {chapter: cell.outputs for chapter, cell in zip(CHAPTERS, ran, strict=True)}


@pytest.mark.slow
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_offline_it_gives_one_short_message_with_one_command(chapter, offline_openings):
    needs, outputs = CHAPTERS[chapter].needs, offline_openings[chapter]
    assert "hub." not in cells(chapter, "code")[0].source  # only the diagram comes sooner
    assert len(outputs) == bool(needs)
    if needs:
        lines = "\n".join(outputs[0].traceback).splitlines()
        assert len(lines) <= 8 and lines[-1].endswith(needs.command().partition(" -m ")[2])
        assert "because HF_HUB_OFFLINE is set." in " ".join(lines[:2])


@pytest.mark.slow
def test_that_command_fetches_all_that_the_chapter_needs(tmp_path):
    """It is typed outside the environment, in a terminal that is offline and has another cache."""
    terminal = environment(tmp_path / "elsewhere", HF_HUB_OFFLINE="1", PATH=os.defpath)

    class Obedient(Client):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "error" and index == 0:
                command = message["content"]["traceback"][-1]
                subprocess.run(command, shell=True, cwd=tmp_path, env=terminal, check=True)
            return super().process_message(message, cell, index)

    with serving(SlowHub) as terminal["HF_ENDPOINT"]:
        kernel = environment(tmp_path / "my models", HF_HUB_OFFLINE="1")
        before, after = run([tagged("lookup", "setup")[0].source] * 2, kernel, Obedient)
    assert before.outputs[0].ename == "Advice" and after.outputs == []
    [table] = tmp_path.rglob("*.safetensors")  # of the other models, only the tokenizers
    assert table.stat().st_size < 1.05 * 2**22


@pytest.mark.parametrize("extent", ["models", "tables", "tokenizers"])
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("closed", r"the Hugging Face Hub at 127\.0\.0\.1 cannot be reached \(.*refused.*\)"),
        ("reset", r"the Hugging Face Hub at 127\.0\.0\.1 cannot be reached \(.+\)"),
        (503, r"the Hugging Face Hub at 127\.0\.0\.1 answered with HTTP 503"),
        ("no folder", r"of this error: .*Not a directory: .*"),
        ("HF_HUB_OFFLINE", "HF_HUB_OFFLINE is set"),
        ("TRANSFORMERS_OFFLINE", "TRANSFORMERS_OFFLINE is set"),
    ],
)
def test_the_message_opens_with_its_cause(tmp_path, monkeypatch, extent, trouble, cause):
    class Troubled(SlowHub):
        def fault(self):
            return trouble if trouble in ("reset", 503) else None

    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    with as_the_hub(Troubled, tmp_path, monkeypatch), pytest.raises(Advice) as caught:
        if trouble == "closed":
            Troubled.stop()
        elif trouble == "no folder":
            (tmp_path / "hub").touch()
        elif "OFFLINE" in str(trouble):
            monkeypatch.setenv(trouble, "1")
            monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        download(Needs(**{extent: [GPT2]}))
    caught.match(rf"^GPT-2 could not be downloaded, because {cause}\. This needs")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["padding", "context"])  # tables, and a whole model
def test_a_first_download_shows_a_bar_and_leaves_no_output(tmp_path, name):
    seen = []

    class Watching(Client):
        def process_message(self, message, *rest):
            seen.append(message["content"].get("text", ""))
            return super().process_message(message, *rest)

    with serving(SlowHub) as hub:
        env = environment(tmp_path, HF_ENDPOINT=hub)
        [cell] = run([tagged(name, "setup")[0].source], env, Watching)
    assert re.search(r"BERT: +[1-9]\d*%.*M/", "".join(seen)) and cell.outputs == []


@pytest.mark.slow
def test_smollm2s_front_fetches_one_layer_and_computes_it_in_float32(tmp_path, monkeypatch):
    from transformers import AutoModel, LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 48, "intermediate_size": 64}
    config = LlamaConfig(**sizes, num_hidden_layers=12, num_attention_heads=3)
    config.tie_word_embeddings = True
    LlamaForCausalLM(config).bfloat16().save_pretrained(tmp_path / "whole")
    files = SlowHub.files | {p.name: p.read_bytes() for p in (tmp_path / "whole").iterdir()}

    class TinyLlama(MockHub):
        commits, refs, sent = {"0" * 40: files}, {"main": "0" * 40}, []

    with as_the_hub(TinyLlama, tmp_path, monkeypatch):
        cut = front(LLAMA)
    fetched = sum(size for file, size in TinyLlama.sent if file == WEIGHTS)
    assert len(cut.layers) == 1 and 0 < fetched < len(files[WEIGHTS]) * 2 / 12

    whole = AutoModel.from_pretrained(tmp_path / "whole", dtype=torch.float32)
    token_ids, weights = torch.randint(50, (2, 7)), []
    for model in (cut, whole):
        model.set_attn_implementation("eager")
        weights.append(model(token_ids, output_attentions=True).attentions[0])
    torch.testing.assert_close(*weights)


@pytest.mark.download
@pytest.mark.parametrize("name", MODELS)
def test_the_listed_size_is_the_real_one(name):
    needs = Needs(**{needs_of(choose([]))[name].name.lower(): [name]})
    download(needs)
    size = sum(os.path.getsize(try_to_load_from_cache(name, f)) for f in needs.files(name))
    tables = 0
    if MODELS[name].table_keys:
        weights = Checkpoint(name)
        for key in table_keys(weights):  # as stored: SmolLM2 has two bytes to a value
            tables += read_tensor(weights.source.tensor_file(WEIGHTS, key), key).nbytes
    assert abs(MODELS[name].tables - tables / 1e6) < 1
    size += tables * (needs[name] == Extent.TABLES)
    assert abs(int(needs.size().removesuffix(" MB")) - size / 1e6) < 1.5


def test_the_full_route_downloads_at_most_3500_mb():
    needs = needs_of(choose([]))
    assert sum(int(needs.size(name).removesuffix(" MB")) for name in needs) <= 3500


def test_the_short_route_downloads_under_1000_mb():
    needs = needs_of(choose(["short"]))
    assert sum(int(needs.size(name).removesuffix(" MB")) for name in needs) < 1000
