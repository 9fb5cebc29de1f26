import pytest
import torch
from tokenizers import ByteLevelBPETokenizer

from embedlib.course import by_length, data, hub, matching, raises, setup, wordnet
from embedlib.course.display import text as display


@pytest.fixture(autouse=True)
def _keep_print_options():
    yield
    torch.set_printoptions(profile="default")


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(display, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


def test_the_variable_overrides_the_choice_of_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("EMBEDLIB_DEVICE", raising=False)
    assert setup() == torch.device("cpu")
    monkeypatch.setenv("EMBEDLIB_DEVICE", "meta")
    assert setup() == torch.device("meta")
    monkeypatch.setenv("EMBEDLIB_DEVICE", "gpu")
    with pytest.raises(ValueError, match="EMBEDLIB_DEVICE=gpu"):
        setup()


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, capsys):
    def ones(*size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.delenv("EMBEDLIB_DEVICE", raising=False)
    assert setup() == torch.device("cpu")
    assert capsys.readouterr().out.endswith("GPU: CUDA error: no kernel image is available\n")
    monkeypatch.setenv("EMBEDLIB_DEVICE", "cuda")
    with pytest.raises(ValueError, match="EMBEDLIB_DEVICE=cuda"):
        setup()


def test_raises_fails_when_nothing_is_raised():
    with pytest.raises(AssertionError), raises(IndexError):
        pass


def test_table_cells_stay_text(shown):
    display.show_table(["<s>"], {"</script>$x$": []})
    page = shown[0]["text/html"]
    assert "&lt;s&gt;" in page and "</script>" not in page and "$x$" not in page


def test_table_cells_take_their_formats(shown):
    display.show_table("abc", {"row": (1234, torch.tensor([0.5, 0.25]))}, [",", ".0%"])
    assert "<tr><td>row</td><td>1,234</td><td>50%, 25%</td></tr>" in shown[0]["text/html"]
    with pytest.raises(ValueError):
        display.show_table("abc", {"too short": [1]})


def test_the_review_split_is_balanced_and_shares_no_sentence():
    training, test = data.rotten_tomatoes()
    assert (len(training.labels), len(test.labels)) == (6530, 2000)
    assert 900 < sum(test.labels) < 1100
    assert not set(map(tuple, training.sentences)) & set(map(tuple, test.sentences))


def test_a_stream_encoded_word_by_word_equals_the_tokenizers_own():
    texts = [*data.address_texts()[-2:], "It's 1,000 -- 猫が 'tis so", "", "a"]
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, 600, show_progress=False)
    expected = [n for text in tokenizer.encode_batch(texts) for n in text.ids]
    assert data.token_stream(tokenizer, texts) == expected


@pytest.mark.parametrize("query", ["", "?", "zebra"])
def test_a_query_with_no_known_word_matches_no_document(query):
    scores = matching.keyword_scores([query, "dogs"], ["a dog?", "a cat"])
    assert (scores > 0).tolist() == [[False, False], [True, False]]


def test_a_nan_has_no_rank():
    with pytest.raises(ValueError, match="NaN"):
        matching.reciprocal_ranks(torch.full((2, 2), torch.nan))


def test_a_sense_gives_its_words_and_examples():
    line = '00000001 05 s 02 big_cat 0 galore(ip) 1 000 | very many; "cats galore"; "a lot"  '
    sense = wordnet._sense(line)
    assert (sense.definition, sense.category) == ("very many", wordnet.ANIMALS)
    assert sense.words == ("big cat", "galore")
    assert sense.examples == ("cats galore", "a lot")


@pytest.mark.download
def test_texts_encoded_by_length_come_back_in_their_own_order():
    model = hub.sentence_model(hub.MINILM)
    texts = [f"{n} " + "cat " * (7 * n % 11) for n in range(40)]
    expected = model.encode(texts, convert_to_tensor=True)
    torch.testing.assert_close(matching.encode_by_length(model, texts), expected)


def test_batches_by_length_fit_their_budget_and_restore_the_order():
    def tokenizer(texts):
        return {"input_ids": [text.split() for text in texts]}

    def shout(batch):
        batches.append(batch)
        return map(str.upper, batch)

    batches, texts = [], ["lengthy", "a b c", "a b c d e f g", "x", "d e f", "g h"]
    assert by_length(shout, texts, tokenizer, tokens=6) == [text.upper() for text in texts]
    assert batches == [["a b c d e f g"], ["a b c", "d e f"], ["g h", "lengthy", "x"]]
