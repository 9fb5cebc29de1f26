"""An index with the book's published models."""

import re
from pathlib import Path

import pytest
import torch
from sentence_transformers import SentenceTransformer

from embedlib import TextIndex
from embedlib.course import data, hub
from tests.search.shared import contents, counting_encoder, found

pytestmark = pytest.mark.download
TEXTS = ["Feed the cat at six", "The invoice is overdue", "Book a flight to Oslo"]


def test_the_examples_on_the_api_page(tmp_path, monkeypatch, capsys, offline_with):
    page = (Path(__file__).parents[2] / "book/reference/api/search.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    offline_with(models=[hub.MINILM])
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names := {})
    assert capsys.readouterr().out == "bill The invoice is overdue\n"
    assert found(names["new"], "my pet is hungry") == ["cat", "bill"]


def test_half_precision_is_accepted_and_another_model_or_prefix_is_not(tmp_path):
    e5, prefixes = (
        hub.sentence_model(hub.E5),
        {"query_prefix": "query: ", "document_prefix": "passage: "},
    )
    index = TextIndex(tmp_path, e5, **prefixes)
    index.add(range(3), TEXTS)
    expected = e5.encode([f"passage: {text}" for text in TEXTS]) @ e5.encode("query: unpaid bill")
    assert index.run({0: "unpaid bill"}, method="dense")[0] == pytest.approx(
        dict(enumerate(expected)), abs=1e-5
    )
    for encoder, options in [
        (hub.sentence_model(hub.MINILM), prefixes),
        (e5, {}),
        (e5, prefixes | {"document_prefix": "query: "}),
    ]:
        with pytest.raises(ValueError, match=r"(?s)query_prefix='query: '.*reencoded"):
            TextIndex(tmp_path, encoder, **options)
    for dtype in (torch.float16, torch.bfloat16):
        assert found(TextIndex(tmp_path, e5.to(dtype), **prefixes), "unpaid bill", k=1) == [1]


def test_a_model_reads_every_chunk_whole_in_three_languages(tmp_path):
    model = hub.sentence_model(hub.MULTILINGUAL_MINILM)
    texts = {name: "".join(lines[:60]) for name, lines in data.translations().items()}
    texts["Japanese"] += "請求書の支払いが遅れています。" * 9
    index = TextIndex(tmp_path, model, document_prefix="passage: ")
    index.add(texts.keys(), texts.values())
    chunks = [f"passage: {text}" for text in contents(index).values()]
    lengths = list(map(len, model.tokenizer(chunks, truncation=False)["input_ids"]))
    assert model.max_seq_length - 10 < max(lengths) <= model.max_seq_length and len(chunks) > 12
    assert "請求書" in index.search("an unpaid bill")[0].passage


def test_a_model_that_uses_dot_products_keeps_its_lengths(tmp_path):
    model = SentenceTransformer(modules=list(hub.sentence_model(hub.MINILM))[:2], device="cpu")
    model.similarity_fn_name = "dot"
    index = TextIndex(tmp_path, model.train())
    index.add([1], TEXTS[:1])
    assert model.training
    length = (model.encode(TEXTS[0]) ** 2).sum()
    assert index.search(TEXTS[0], method="dense")[0].score == pytest.approx(length, rel=1e-4)
    model.similarity_fn_name = "manhattan"
    with pytest.raises(ValueError, match="manhattan"):
        TextIndex(tmp_path, model)


def test_a_static_encoder_opens_its_index_in_any_form(tmp_path):
    counting_encoder().save(tmp_path / "model")
    TextIndex(tmp_path / "index", counting_encoder()).add([1], ["dog"])
    for n, encoder in enumerate([tmp_path / "model", SentenceTransformer(str(tmp_path / "model"))]):
        index = TextIndex(tmp_path / "index", encoder)
        index.add([f"new {n}"], ["cat"])
        assert found(index, "kitten", k=1) == ["new 0"]
    with pytest.raises(TypeError, match="encoder must be a name"):
        TextIndex(tmp_path / "index", torch.nn.Linear(2, 2))
