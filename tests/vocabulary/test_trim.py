import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from embedlib import add_tokens, trim_vocabulary
from embedlib.course import hub
from tests.vocabulary.shared import (
    MOVES_SPACES,
    OTHER,
    TEXTS,
    assert_sound,
    is_tied,
    run,
    snapshot,
    table,
)

pytestmark = MOVES_SPACES


@torch.no_grad()
def assert_trimmed(model, tokenizer, texts):
    small, reader = trim_vocabulary(model, tokenizer, iter(texts))
    kept = tokenizer.convert_tokens_to_ids(reader.convert_ids_to_tokens(list(range(len(reader)))))
    assert len(table(small)) == len(reader) < len(tokenizer) and is_tied(small) == is_tied(model)
    assert list(map(reader.tokenize, texts)) == list(map(tokenizer.tokenize, texts))
    before = run(model, tokenizer, texts)
    has_head = model.get_output_embeddings() is not None
    assert_close(
        run(small, reader, texts), before[..., kept] if has_head else before, atol=1e-4, rtol=1e-5
    )
    return small, reader


def test_the_texts_give_what_they_gave(pair, tmp_path):
    model, tokenizer = pair
    add_tokens(model, tokenizer, ["zorpcat"])
    before, declared = snapshot(model), tokenizer.get_vocab()
    small, reader = assert_trimmed(model, tokenizer, TEXTS)
    assert_sound(small, reader, tmp_path, [*TEXTS, *OTHER, "a zorpcat"])
    assert reader.decode(reader.encode(OTHER[0])) == tokenizer.decode(tokenizer.encode(OTHER[0]))
    assert len(reader.tokenize(OTHER[0])) > len(tokenizer.tokenize(OTHER[0]))
    assert reader.tokenize("zorpcat") == ["zorpcat"]
    if (pad := small.get_input_embeddings().padding_idx) is not None:
        assert pad == reader.pad_token_id
    for parameter in small.parameters():  # a copy shares nothing
        parameter.data += 1
    assert_close(snapshot(model), before, atol=0, rtol=0)
    assert tokenizer.get_vocab() == declared and model.config.vocab_size == len(table(model))


@pytest.mark.parametrize("name", ["bert", "gpt2", "xlm-roberta"])
def test_any_text_keeps_its_tokens(named_pair, name):
    model, tokenizer = named_pair(name)
    bits = st.sampled_from([*" ".join(OTHER).split(), " ", " ", "ing", "猫", "🙂", "é", "\n"])

    @settings(max_examples=8)
    @given(st.lists(st.lists(bits, min_size=1, max_size=6).map("".join), min_size=1, max_size=2))
    def holds(texts):
        assert_trimmed(model, tokenizer, texts)

    holds()


def test_bytes_still_spell_anything_and_generation_settings_follow(named_pair):
    model, tokenizer = named_pair("gpt2")
    banned = tokenizer.encode(" zebras", add_special_tokens=False)
    model.generation_config.bad_words_ids = [banned]
    model.generation_config.sequence_bias = [[banned, 300.0]]
    model.generation_config.forced_decoder_ids = [[1, None], [banned[0], banned[0]]]
    tokenizer.padding_side = "left"
    small, reader = assert_trimmed(model, tokenizer, TEXTS)
    assert reader.decode(reader.encode("🙂 犬\x00")) == "🙂 犬\x00"
    assert reader.decode(small.generation_config.bad_words_ids[0]) == " zebras"
    renumbered = reader.encode(" zebras")
    assert renumbered != banned
    assert small.generation_config.sequence_bias == [[renumbered, 300.0]]
    assert small.generation_config.forced_decoder_ids == [[1, None], [banned[0], renumbered[0]]]


def test_a_token_past_the_matrix_stays_past_it(named_pair):
    model, tokenizer = named_pair("gpt2")
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    small, reader = trim_vocabulary(model, tokenizer, TEXTS)
    assert reader.encode("<image>") == [len(table(small))]
    kept = [tokenizer.vocab[token] for token in sorted(reader.vocab, key=reader.vocab.get)]
    assert_close(run(small, reader), run(model, tokenizer)[..., kept[:-1]])


# It puts a space before each message, refuses a role, and has a branch that only an option takes.
TEMPLATE = """{% if thinking %}zebras graze{% endif %}
{%- for message in messages %}
{%- if message.role == "system" %}{{ raise_exception("no system") }}{% endif %}
{{- "winding river " + message.content }}<end>
{%- endfor %}{% if add_generation_prompt %} jumping{% endif %}"""


@pytest.mark.parametrize("template", [TEMPLATE, {"default": "a", "chat": TEMPLATE}])
def test_a_conversation_keeps_its_tokens(named_pair, template):
    model, tokenizer = named_pair("gpt2")
    tokenizer.chat_template, texts = template, ["stones sat", "foxes", "the cat"]
    _, reader = trim_vocabulary(model, tokenizer, texts)
    assert reader.chat_template == template and len(reader.tokenize(" water")) > 1
    for text in texts:
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": text}],
            chat_template=TEMPLATE,
            add_generation_prompt=True,
            tokenize=False,
        )
        assert reader.tokenize(prompt) == tokenizer.tokenize(prompt)
    assert reader.tokenize("zebras graze") == tokenizer.tokenize("zebras graze")


def test_the_end_of_a_long_text_counts(named_pair):
    model, tokenizer = named_pair("bert")
    tokenizer.model_max_length = 4
    tokenizer("a", truncation=True)
    assert trim_vocabulary(model, tokenizer, ["the " * 9 + "zebras"])[1].tokenize("zebras") == [
        "zebras"
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("a cat", "single string"),
        ([None], "must hold strings"),
        ([], "empty"),
        (pd.DataFrame({"text": TEXTS}), "data frame"),
        ({"first": TEXTS[0]}, "mapping"),
    ],
)
def test_bad_texts(named_pair, texts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        trim_vocabulary(*named_pair("bert"), texts)


@pytest.mark.download
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("google-bert/bert-base-uncased", "ForMaskedLM"),
        ("FacebookAI/roberta-base", "ForMaskedLM"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "ForCausalLM"),
        ("google-t5/t5-small", "ForSeq2SeqLM"),
        ("albert/albert-base-v2", "ForMaskedLM"),
    ],
)
def test_real_models(name, head, tmp_path):
    auto = getattr(transformers, f"AutoModel{head}")
    model = auto.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    add_tokens(model, tokenizer, ["zorpcat"])
    small, reader = assert_trimmed(model, tokenizer, [*TEXTS, "a zorpcat"])
    assert len(reader) < 600
    assert reader.decode(reader.encode(OTHER[0])) == tokenizer.decode(tokenizer.encode(OTHER[0]))
    small.save_pretrained(tmp_path), reader.save_pretrained(tmp_path)
    again = auto.from_pretrained(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert_close(run(*again, OTHER), run(small, reader, OTHER), atol=1e-4, rtol=1e-5)


@pytest.mark.download
def test_a_trimmed_chat_model_still_answers():
    model, tokenizer = hub.model(hub.LLAMA, "AutoModelForCausalLM"), hub.tokenizer(hub.LLAMA)
    question, answer = "What is the capital of France?", "The capital of France is Paris."
    small, reader = trim_vocabulary(model, tokenizer, [question, answer])
    chat = [{"role": "user", "content": question}]
    prompt = reader.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    written = small.generate(**prompt, max_new_tokens=9, do_sample=False)[0]
    assert reader.decode(written[prompt.input_ids.shape[1] :], skip_special_tokens=True) == answer
