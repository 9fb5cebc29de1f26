import copy
import json
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, normalizers
from torch import nn
from torch.testing import assert_close
from transformers import PreTrainedTokenizerFast

from embedlib import (
    FactorizedEmbedding,
    InputEmbedding,
    Int8Embedding,
    LearnedPositions,
    SinusoidalPositions,
    StaticEncoder,
    TokenEmbedding,
    contrastive_loss,
    load_static_encoder,
)
from embedlib._commands import install_command
from embedlib.texts import tokenizing
from tests.texts.shared import TEXTS, TOKENS, UNKNOWN, wordpiece

V = len(TOKENS)


def by_loops(table, tokenizer, texts, unknown=0):
    means = []
    for text in texts:
        ids = [n for n in tokenizer.encode(text, add_special_tokens=False).ids if n != unknown]
        rows = table(torch.tensor(ids, dtype=torch.int64)).double()
        means.append(rows.sum(dim=0) / max(len(ids), 1))
    return torch.stack(means).float()


@pytest.mark.parametrize("make", UNKNOWN)
def test_a_text_is_the_mean_of_its_known_tokens_rows(make):
    tokenizer = make()
    table = nn.Embedding(tokenizer.get_vocab_size(), 5)
    encoder, expected = (
        StaticEncoder(table, tokenizer),
        by_loops(table, tokenizer, TEXTS, UNKNOWN[make]),
    )
    assert_close(encoder(TEXTS), expected, atol=1e-4, rtol=0)
    assert_close(encoder.encode(TEXTS, normalize=False), expected, atol=1e-4, rtol=0)
    assert_close(encoder.encode(iter(TEXTS)), F.normalize(expected), atol=1e-4, rtol=0)


def test_empty_unknown_japanese_and_long_texts():
    encoder = StaticEncoder(torch.eye(V), wordpiece())
    empty, unknown, japanese, long = encoder.encode(
        ["", "zebra 🦓", "猫と犬", "cat " * 200_000 + "a"]
    )
    assert not empty.any() and not unknown.any()
    assert japanese.tolist() == torch.eye(V)[TOKENS.index("猫")].tolist()
    assert long[TOKENS.index("a")].item() == pytest.approx(1 / 200_000)
    assert encoder.encode([]).shape == encoder([]).shape == (0, V)


PARTS = ["the", "Cat", "s", "猫", " ", " ", "\n", "\x1c", "\xa0", "\u0301", "\0", ".", "[SEP]", "a"]


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize(
    "added",
    [
        "the cat",
        "cat猫",
        "cats",
        AddedToken("cat.", normalized=False),
        AddedToken("a.", single_word=True),
        AddedToken("Cats", lstrip=True, rstrip=True),
    ],
)
@given(st.lists(st.lists(st.sampled_from(PARTS) | st.text(max_size=2)).map("".join)))
def test_the_fast_tokenizer_gives_the_tokenizers_own_ids(lowercase, added, texts):
    tokenizer = wordpiece()
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.add_tokens([added])
    encoder = StaticEncoder(torch.eye(V + 1), tokenizer)
    texts = [*texts, "the cat 猫 cats Cats Cat. cat. a. a.s sa. cat" + "s" * 98]
    expected = by_loops(encoder.table, tokenizer, texts)
    assert_close(encoder.encode(texts, normalize=False), expected)


ASCII_PARTS = [part for part in PARTS if part.isascii()] + ["zebra", "[UNK]", "\t", "s" * 99]


@pytest.mark.parametrize("clean_text", [True, False])
@pytest.mark.parametrize("max_length", [None, 3])
@given(st.lists(st.lists(st.sampled_from([*ASCII_PARTS, "é", "한"]), max_size=6).map("".join)))
def test_unknown_tokens_that_count_are_never_left_out(clean_text, max_length, texts):
    tokenizer = wordpiece()
    tokenizer.normalizer = normalizers.BertNormalizer(clean_text=clean_text)
    tokenizer.add_tokens(["the   cat", "ᄒ", "ᅡ", "ᆫ"])  # a Korean syllable is normalized to three
    texts = [*texts, "a cats sat. a dog", "the   cat zzz", "한 zz", "a \x1c a", "a [UNK]"]
    spec = json.loads(tokenizer.to_str())
    ids, offsets = tokenizing.BatchTokenizer(spec, max_length, skip_unknown=False)(texts)
    expected = [tokenizer.encode(t, add_special_tokens=False).ids[:max_length] for t in texts]
    assert [each.tolist() for each in ids.tensor_split(offsets[1:])] == expected


def test_many_distinct_words_keep_their_own_tokens():
    texts = [f"{'cat' + 's' * (n % 40)}{'.' * (n // 40)} a" for n in range(700)]
    encoder = StaticEncoder(torch.eye(V), wordpiece())
    assert_close(
        encoder.encode(texts, normalize=False), by_loops(encoder.table, wordpiece(), texts)
    )


def test_batches_change_nothing(monkeypatch):
    encoder = StaticEncoder(torch.randn(V, 3), wordpiece())
    expected = encoder.encode(TEXTS)
    for name in ("TEXTS_AT_ONCE", "CHARACTERS_AT_ONCE"):
        with monkeypatch.context() as patch:
            patch.setattr(tokenizing, name, 3)
            assert torch.equal(encoder.encode(TEXTS), expected)


@pytest.mark.parametrize("max_length", [None, 512], ids=["fast backend", "tokenizers"])
def test_memory_is_the_output_and_one_batch(max_length, monkeypatch):
    monkeypatch.setattr(tokenizing, "TEXTS_AT_ONCE", 100)
    encoder = StaticEncoder(torch.randn(V, 256), wordpiece())
    encoder.max_length = max_length
    encoder.encode(["the"])
    tracemalloc.start()
    output = encoder.encode(f"cat {n}" + "z" * 500 for n in range(8000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.nbytes < peak < 1.3 * output.nbytes


@pytest.mark.parametrize(
    "make",
    [
        lambda: TokenEmbedding(V, 4, scale=True, padding_idx=2),
        lambda: nn.Embedding(V, 4, sparse=True),
        lambda: nn.Embedding(V, 4, dtype=torch.bfloat16),
        lambda: FactorizedEmbedding(V, 4, rank=2),
        lambda: Int8Embedding.from_embedding(nn.Embedding(V, 4)),
    ],
)
def test_any_table_gives_its_own_rows_and_gets_its_gradient(make):
    table, texts = make(), TEXTS[:-1]
    found, expected = StaticEncoder(table, wordpiece())(texts), by_loops(table, wordpiece(), texts)
    assert_close(found, expected)
    for parameter in table.parameters():
        [ours], [theirs] = (
            torch.autograd.grad(x.sin().sum(), parameter, retain_graph=True)
            for x in (found, expected)
        )
        assert ours.is_sparse == getattr(table, "sparse", False)
        assert_close(ours.to_dense(), theirs.to_dense())


def test_a_table_that_counts_occurrences_gets_its_own_gradient():
    table = nn.Embedding(V, 3, scale_grad_by_freq=True)
    found = StaticEncoder(table, wordpiece())(["cat cat dog"])
    expected = by_loops(table, wordpiece(), ["cat cat dog"])
    assert_close(*(torch.autograd.grad(x.sum(), table.weight) for x in (found, expected)))


def test_dropout_acts_on_each_occurrence_in_training_and_nowhere_else(tmp_path):
    table = nn.Sequential(nn.Embedding(V, 64), nn.Dropout(0.5), nn.LayerNorm(64).eval())
    expected = F.normalize(by_loops(copy.deepcopy(table).eval(), wordpiece(), TEXTS))
    encoder = StaticEncoder(table, wordpiece())
    encoder.save(tmp_path)
    for each in (encoder, load_static_encoder(tmp_path)):
        assert_close(each.encode(TEXTS), expected, atol=1e-4, rtol=0)
    assert [module.training for module in table] == [True, True, False]
    assert not torch.equal(*encoder(["cat", "cat"]))


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.table, self.function = nn.Embedding(V, 4), function

    def forward(self, ids):
        return self.function(self.table(ids))


@pytest.mark.parametrize(
    "make",
    [
        lambda: InputEmbedding(TokenEmbedding(V, 4), positions=LearnedPositions(16, 4)),
        lambda: InputEmbedding(TokenEmbedding(V, 4), positions=SinusoidalPositions(4)).bfloat16(),
        lambda: nn.Sequential(nn.Embedding(V, 4), nn.TransformerEncoderLayer(4, 2, 8)),
        lambda: nn.Sequential(nn.Embedding(V, 4), nn.BatchNorm1d(4, track_running_stats=False)),
        lambda: nn.Sequential(nn.Embedding(V, 4), nn.GRU(4, 4)),
        lambda: nn.Sequential(nn.Embedding(V - 1, 4)),
        lambda: Applying(lambda rows: rows.cumsum(dim=0)),
        lambda: Applying(lambda rows: rows + F.pad(rows[1:], (0, 0, 0, 1))),
        lambda: Applying(lambda rows: rows.mean(dim=0)),
        lambda: Applying(F.dropout),
    ],
)
def test_a_table_that_does_not_embed_each_token_alone_is_refused(make):
    with pytest.raises(ValueError, match="only the token embedding layer"):
        StaticEncoder(make(), wordpiece())


def test_positions_that_start_at_zero_are_refused_once_they_are_trained(tmp_path):
    table = InputEmbedding(TokenEmbedding(V, 4), positions=LearnedPositions(16, 4))
    nn.init.zeros_(table.positions.weight)
    encoder = StaticEncoder(table, wordpiece())
    nn.init.normal_(table.positions.weight)
    for use in (lambda: encoder.encode(["cat"]), lambda: encoder.save(tmp_path)):
        with pytest.raises(ValueError, match="changes with its position"):
            use()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_precision_tensor_trains_as_its_float32_copy_does(dtype):
    rows = torch.randn(V, 4).to(dtype)
    encoders = [StaticEncoder(each, wordpiece()) for each in (rows, rows.float())]
    for encoder in encoders:
        contrastive_loss(encoder(["cat", "a"]), encoder(["dog", "sat"])).backward()
        torch.optim.Adam(encoder.parameters()).step()
    assert_close(*(encoder.table.weight for encoder in encoders))


def test_a_float16_module_encodes_but_is_not_trained():
    table = nn.Embedding(V, 4, dtype=torch.float16)
    encoder, expected = StaticEncoder(table, wordpiece()), by_loops(table, wordpiece(), TEXTS[:3])
    assert_close(encoder.encode(TEXTS[:3], normalize=False), expected)
    with pytest.raises(ValueError, match=r"float16 .* encoder\.float\(\)"):
        encoder(TEXTS)
    assert_close(encoder.requires_grad_(False)(TEXTS[:3]), expected)


@pytest.mark.parametrize("make", UNKNOWN)
def test_the_length_limit_can_be_set_and_lifted(make):
    tokenizer, texts = make(), [*TEXTS, " " * 99 + "a dog"]
    encoder = StaticEncoder(torch.randn(tokenizer.get_vocab_size(), 3), tokenizer)
    assert encoder.max_length is None
    whole = encoder.encode(texts)
    encoder.max_length = 2
    tokenizer.enable_truncation(2)
    expected = by_loops(encoder.table, tokenizer, texts, UNKNOWN[make])
    assert_close(copy.deepcopy(encoder).encode(texts, normalize=False), expected)
    encoder.max_length = None
    assert torch.equal(encoder.encode(texts), whole)
    with pytest.raises(ValueError, match="max_length must be at least 1"):
        encoder.max_length = 0


@pytest.mark.parametrize("kind", [pd.Series, np.array, lambda t: dict(enumerate(t)).values()])
def test_a_column_of_texts_is_read_as_its_texts(kind):
    encoder = StaticEncoder(torch.randn(V, 3), wordpiece())
    assert torch.equal(encoder.encode(kind(TEXTS)), encoder.encode(TEXTS))


def test_bad_prompts_are_named(tmp_path):
    encoder = StaticEncoder(torch.eye(V), wordpiece())
    with pytest.raises(ValueError, match=r"one of \['query', 'document'\], got 'passage'"):
        encoder.encode(["a"], prompt_name="passage")
    with pytest.raises(ValueError, match="not both"):
        encoder.encode(["a"], prompt_name="query", prompt="the ")
    encoder.prompts = ["query"]
    with pytest.raises(ValueError, match="prompts must be"):
        encoder.save(tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_tokenizers_padding_and_truncation_are_neither_used_nor_changed():
    tokenizer, rows = wordpiece(), torch.randn(V, 3)
    expected = StaticEncoder(rows, tokenizer).encode(TEXTS)
    tokenizer.enable_padding(pad_id=11, length=9)
    tokenizer.enable_truncation(3)
    for kind in (tokenizer, PreTrainedTokenizerFast(tokenizer_object=tokenizer)):
        assert torch.equal(StaticEncoder(rows, kind).encode(TEXTS), expected)
    assert tokenizer.truncation["max_length"] == 3


def test_copies_and_global_settings_give_the_same():
    encoder = StaticEncoder(torch.randn(V, 3), wordpiece())
    expected = encoder.encode(TEXTS)
    for other in (copy.deepcopy(encoder), pickle.loads(pickle.dumps(encoder))):
        with torch.autocast("cpu"), torch.device("meta"):
            found = other.encode(TEXTS)
        assert torch.equal(found, expected) and not found.requires_grad


@pytest.mark.parametrize(
    ("texts", "kind", "message"),
    [
        ("the cat", TypeError, "single string"),
        ({"the": "cat"}, TypeError, "a mapping"),
        (pd.DataFrame({"the": ["cat"]}), TypeError, "a data frame"),
        (["a", None], TypeError, "item 1 is None"),
        ([["a", "cat"]], TypeError, "item 0"),
        (["a", "b\udce9"], ValueError, "text 1 has a lone surrogate"),
    ],
)
def test_bad_texts_are_named(texts, kind, message):
    encoder = StaticEncoder(torch.eye(V), wordpiece())
    for call in (encoder, encoder.encode):
        with pytest.raises(kind, match=message):
            call(texts)


def test_bad_parts_are_named():
    with pytest.raises(ValueError, match="12 IDs, but the embedding matrix has 11 rows"):
        StaticEncoder(nn.Embedding(V - 1, 3), wordpiece())
    with pytest.raises(TypeError, match="got str"):
        StaticEncoder(torch.eye(V), "bert-base-uncased")
    with pytest.raises(TypeError, match="got EmbeddingBag"):
        StaticEncoder(nn.EmbeddingBag(V, 3), wordpiece())
    with pytest.raises(TypeError, match="floating-point"):
        StaticEncoder(torch.arange(V), wordpiece())


def test_without_the_extra_the_error_gives_the_command():
    code = (
        "import sys, embedlib; sys.modules['sentence_transformers'] = None; embedlib.distill('a')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith(f"Run: {install_command('texts')}\n")
