"""The ID that add_tokens returns is the one that the tokenizer then gives."""

import pytest
import torch
import transformers as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from embedlib import add_tokens, trim_vocabulary
from embedlib.course import hub
from tests.vocabulary.shared import MOVES_SPACES, SIZES, table


def model_for(tokenizer):
    return tf.BertModel(tf.BertConfig(vocab_size=len(tokenizer), **SIZES))


def encode(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False)


@MOVES_SPACES
@pytest.mark.parametrize("kind", ["wordpiece", "bytes", "unigram", "llama 2"])
def test_each_text_gets_its_id_alone_and_in_a_sentence(named_tokenizer, kind):
    texts = ["cat", "ca", "at", "ing", "zorp", "[unused1]", "##s", "<|a|>", "鯨", "\n", "\u200b"]

    @settings(max_examples=8)
    @given(st.lists(st.sampled_from(texts), min_size=3, max_size=8))
    def holds(tokens):
        tokenizer = named_tokenizer(kind)
        model, untouched = model_for(tokenizer), encode(tokenizer, "how do we")
        for token, row in zip(tokens, add_tokens(model, tokenizer, tokens), strict=True):
            assert encode(tokenizer, token) == [row] and row < len(table(model))
            assert row in encode(tokenizer, f"how {token} we")
        assert encode(tokenizer, "how do we") == untouched

    holds()


def test_a_token_that_no_text_got_keeps_its_id_and_row(named_pair):
    model, tokenizer = named_pair("bert")
    before = table(model).clone()
    assert add_tokens(model, tokenizer, ["[unused1]"]) == [2]
    assert tokenizer.tokenize("the[unused1]cat") == ["the", "[unused1]", "cat"]
    assert torch.equal(table(model), before)


def test_a_known_word_does_not_begin_to_cut_other_words(named_pair):
    model, tokenizer = named_pair("gpt2")
    row, longer = tokenizer.vocab["ing"], encode(tokenizer, " jumping")
    assert add_tokens(model, tokenizer, ["ing"]) == [row]
    assert row in encode(tokenizer, "an ing") and encode(tokenizer, " jumping") == longer


def test_tokens_that_overlap(named_pair):
    model, tokenizer = named_pair("gpt2")
    known = encode(tokenizer, "the the")
    assert add_tokens(model, tokenizer, ["the", " the"]) == known == encode(tokenizer, "the the")
    bare, spaced, two, three = add_tokens(model, tokenizer, ["zorp", " zorp", "  ", "   "])
    assert encode(tokenizer, "zorp zorp     ") == [bare, spaced, three, two]


def test_a_known_token_can_be_made_special(named_pair):
    model, tokenizer = named_pair("bert")
    cat = tokenizer.vocab["cat"]
    assert add_tokens(model, tokenizer, [tf.AddedToken("cat", special=True)]) == [cat]
    assert tokenizer.decode(encode(tokenizer, "the cat"), skip_special_tokens=True) == "the"


@pytest.mark.parametrize("form", [str, tf.AddedToken])
@pytest.mark.parametrize("added_before", [False, True])
def test_llama_2_finds_a_token_with_no_space_before_it(named_tokenizer, form, added_before):
    tokenizer = named_tokenizer("llama 2")
    model = model_for(tokenizer)
    tokenizer.add_tokens(["鯨"] * added_before)
    with pytest.warns(UserWarning, match="'qx 鯨, xq' will be decoded as 'qx +鯨 , xq'"):
        [row] = add_tokens(model, tokenizer, [form("鯨")])
    assert row in encode(tokenizer, "白い鯨だ") and row == len(table(model)) - 1


@pytest.mark.parametrize("kind", ["wordpiece", "bytes"])
def test_no_warning_where_spaces_stay(named_tokenizer, kind):
    tokenizer = named_tokenizer(kind)
    add_tokens(model_for(tokenizer), tokenizer, ["zorp", "<|tool|>"])
    text = "the zorp, a <|tool|> cat"
    assert tokenizer.decode(encode(tokenizer, text)) == text


@MOVES_SPACES
def test_a_tokenizer_written_in_python_takes_tokens_but_is_not_trimmed():
    tokenizer = tf.ByT5Tokenizer()
    model, size = model_for(tokenizer), len(tokenizer)
    assert add_tokens(model, tokenizer, ["zorp", "a"]) == [size, ord("a") + 3]
    assert encode(tokenizer, "azorpa") == [ord("a") + 3, size, ord("a") + 3]
    with pytest.raises(ValueError, match="ByT5Tokenizer is not built on tokenizers"):
        trim_vocabulary(model, tokenizer, ["zorp"])


@pytest.mark.download
@pytest.mark.parametrize(
    ("name", "text", "entry"),
    [
        ("google-t5/t5-small", "dog", "▁dog"),
        ("google-bert/bert-base-uncased", "[unused1]", "[unused1]"),
    ],
)
def test_real_tokenizers(name, text, entry):
    tokenizer = hub.tokenizer(name)
    row = tokenizer.vocab[entry]
    assert add_tokens(model_for(tokenizer), tokenizer, [text]) == [row]
    assert row in encode(tokenizer, f"the {text} sat") and encode(tokenizer, text) == [row]
