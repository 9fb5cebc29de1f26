import datetime
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from embedlib import Hit, TextIndex, evaluate_retrieval
from embedlib._commands import install_command
from tests.search.shared import WORDS, contents, counting_encoder, found

METHODS = ["hybrid", "dense", "keyword"]
AWKWARD = ["it's", '"q"', "x' OR '1'='1", "'); DROP TABLE chunks; --", "a\\", "%", "_", "\0\n", ""]


@pytest.fixture
def index(tmp_path):
    index = TextIndex(tmp_path / "index", counting_encoder(), chunk_size=16)
    index.add(
        ["a", 7, "c"],
        ["the cat", "the dog", "bird bird fish"],
        [{"lang": "en", "year": 2024}, {"lang": "ja", "year": 2024.0}, {"year": "2024"}],
    )
    return index


def test_a_dense_search_scores_by_cosine(index):
    best, second = index.search("kitten", 2, method="dense")
    assert best == Hit("a", pytest.approx(0.5**0.5), "the cat", {"lang": "en", "year": 2024})
    assert second.score == 0
    assert found(index, "kitten", method="keyword") == []


def test_a_hybrid_search_adds_the_scaled_scores(index):
    query = "kitten dog fish"
    dense, keyword, hybrid = (
        {hit.id: hit.score for hit in index.search(query, method=method)}
        for method in ["dense", "keyword", "hybrid"]
    )
    low, high, top = min(dense.values()), max(dense.values()), max(keyword.values())
    assert set(keyword) == {7, "c"}
    assert hybrid == pytest.approx(
        {
            id: 0.7 * (s - low) / (high - low) + 0.3 * keyword.get(id, 0) / top
            for id, s in dense.items()
        }
    )


def test_one_shared_word_does_not_beat_the_text_that_means_the_same(index):
    index.add(["chance"], ["fish fish fish lost"])
    assert found(index, "lost kitten")[0] == "a"


def test_a_word_that_the_encoder_lacks_is_found_by_keywords(index):
    index.add(["code"], ["error " + "4f" * 32])
    assert found(index, "4f" * 32) == ["code"]
    assert found(index, "4f" * 32, method="dense") == []


@pytest.mark.parametrize(
    ("query", "id"), [("天気", 1), ("图书馆", 2), ("請求書の支払い", 3), ("pdf", 3)]
)
def test_keywords_in_japanese_and_chinese(index, query, id):
    texts = ["東京の天気は晴れです", "我们昨天在图书馆看书", "ＰＤＦの請求書が未払いです"]
    index.add([1, 2, 3], texts)
    assert found(index, query, method="keyword")[0] == id


def test_ids_come_back_as_given_and_a_known_one_is_replaced(index):
    assert found(index, "dog", k=1) == [7] and 7 in index and "7" in index and 8 not in index
    index.add(["7", np.int64(-3), torch.tensor(4), 2**70], ["time", "dog", "dog", "dog"])
    assert len(index) == 6 and found(index, "time", k=1) == ["7"]
    ids = found(index, "dog", method="keyword")
    assert set(ids) == {-3, 4, 2**70} and set(map(type, ids)) == {int}


@pytest.mark.parametrize("scheme", ["", "file://"])  # an address has no lock
def test_a_text_that_shrinks_leaves_no_chunk_behind(tmp_path, scheme):
    index = TextIndex(f"{scheme}{tmp_path}", counting_encoder(), chunk_size=4)
    index.add([1, 2], ["dog " * 20, "fish " * 5])
    index.add([1], ["cat"])
    assert contents(index) == {("1", 0): "cat", ("2", 0): "fish " * 4, ("2", 1): "fish "}


def test_remove(index):
    assert set(index) == {"a", 7, "c"}
    index.remove([])
    index.remove(["7", "never added"])
    assert len(index) == 2 and 7 not in index
    assert all(7 not in found(index, "dog", method=method) for method in METHODS)
    index.remove(["a", "c"])
    assert len(index) == 0 and index.search("cat") == []


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"lang": "ja"}, {7}),
        ({"year": 2024}, {"a", 7}),
        ({"year": "2024"}, {"c"}),
        ({"year": 202}, set()),
        ({"lang": "en", "year": np.float64(2024)}, {"a"}),
        ({"absent": None}, set()),
        ({}, {"a", 7, "c"}),
    ],
)
def test_a_filter_keeps_equal_values(index, where, ids):
    for method in METHODS:
        assert set(found(index, "cat dog fish", where=where, method=method)) == ids


def test_a_filter_comes_before_the_search(index):
    index.add(range(100, 400), ["cat"] * 300)
    for method in METHODS:
        assert found(index, "cat", k=1, where={"lang": "en"}, method=method) == ["a"]


def test_quotes_and_sql_are_data(tmp_path):
    index = TextIndex(tmp_path / "it's #1 100%?", counting_encoder())
    index.add(AWKWARD, [f"cat {text}" for text in AWKWARD], [{text: text} for text in AWKWARD])
    for n, text in enumerate(AWKWARD):
        [hit] = index.search(f'"dog cat" {text}', where={text: text}, method="keyword")
        assert (hit.id, hit.passage, hit.metadata) == (text, f"cat {text}", {text: text})
        assert text in index
        index.remove([text])
        assert text not in index and len(index) == len(AWKWARD) - n - 1
    assert [path.name for path in tmp_path.iterdir()] == ["it's #1 100%?"]


def test_metadata_comes_back_equal_and_sql_can_read_it(index):
    metadata = {
        "n": -(2**63),
        "x": 0.1,
        "on": True,
        "none": None,
        "猫": [{"a": "\0"}],
        "year": 1999,
    }
    index.add(["m"], ["time"], [metadata])
    assert index.search("time")[0].metadata == metadata
    assert found(index, "time", where={"on": 1}) == []
    assert index.table.count_rows("json_get_int(metadata, 'year') < 2000") == 1


def test_blank_texts_are_kept_and_never_found(index):
    index.add(range(100, 140), ["", " \n"] * 20)
    assert len(index) == 43 and 101 in index
    assert set(found(index, "cat", k=3, method="dense")) == {"a", 7, "c"}
    assert set(found(index, "cat", k=50)) == {"a", 7, "c"}


def test_a_long_text_is_read_to_its_end_and_crowds_out_no_other(index):
    index.add(["long"], ["cat cat cat. " * 3000 + "time time time."])
    for method in METHODS:
        assert "time" in index.search("time", method=method)[0].passage
        assert found(index, "cat", k=2, method=method) == ["long", "a"]


def test_an_encoder_with_a_length_limit_reads_every_chunk_whole(tmp_path):
    encoder = counting_encoder()
    encoder.max_length = 10
    index = TextIndex(tmp_path, encoder, document_prefix="the ")
    index.add([1], ["dog " * 99 + "fish"])
    assert index.search("fish", method="dense")[0].score > 0
    with pytest.raises(ValueError, match="query has 11 tokens, but the encoder reads only 10"):
        index.search("dog " * 11)
    with pytest.raises(ValueError, match="chunk_size is 11, but the encoder reads only 10"):
        TextIndex(tmp_path / "other", encoder, chunk_size=11)


def test_a_run_is_the_searches_and_can_be_evaluated(index):
    queries = {"q": "kitten", 2: "dog"}
    run = index.run(queries, k=2)
    assert run == {q: {h.id: h.score for h in index.search(t, 2)} for q, t in queries.items()}
    assert evaluate_retrieval(run, {"q": {"a": 1}, "2": {"7": 1}}).mrr == 1
    assert index.run({}) == {}


def test_columns_of_a_frame_and_generators_are_taken(index):
    frame = pd.DataFrame({"id": [20, 21], "text": ["time", "time"], "n": [1, 2]}, index=[5, 3])
    index.add(frame.id, frame.text, frame[["n"]].to_dict("records"))
    index.add(iter([22]), iter(["time"]), iter([{"n": 2}]))
    index.add([], [])
    assert found(index, "time", where={"n": 2}) == [21, 22]


@pytest.mark.parametrize(
    ("ids", "texts", "metadata", "error", "message"),
    [
        (["a", "x"], ["dog", None], None, TypeError, "item 1 is None"),
        (["a", "x"], ["dog", float("nan")], None, TypeError, "item 1 is nan"),
        (["a", "x"], ["dog", "\ud800"], None, ValueError, "lone surrogate"),
        (["a", "\ud800"], ["dog", "dog"], None, ValueError, r"ids\[1\] has a lone surrogate"),
        ([1, "1"], ["dog", "dog"], None, ValueError, "'1' comes twice"),
        (["a", "x"], ["dog"], None, ValueError, "texts ends after 1"),
        (["a"], ["dog", "dog"], None, ValueError, "ids ends after 1"),
        (["a"], ["dog"], [], ValueError, "metadata ends after 0"),
        ("ab", ["dog", "dog"], None, TypeError, "single string"),
        (["a", "b", "c"], "dog", None, TypeError, "single string"),
        (1, ["dog"], None, TypeError, "Put it in one"),
        ([1.0], ["dog"], None, TypeError, r"ids\[0\] is 1.0"),
        ([True], ["dog"], None, TypeError, r"ids\[0\] is True"),
        (["a"], ["dog"], {"lang": "en"}, TypeError, "one dict for each text"),
        (["a"], ["dog"], [None], TypeError, r"metadata\[0\] must be a dict"),
        (["a"], ["dog"], [{1: 2}], TypeError, "must be strings"),
        (["a"], ["dog"], [{"x": float("nan")}], ValueError, "Use None"),
        (["a"], ["dog"], [{"x": 2**63}], ValueError, "64 bits"),
        (["a"], ["dog"], [{"x": datetime.date.min}], TypeError, "date or a path as a string"),
    ],
)
def test_bad_input_leaves_the_index_as_it_was(index, ids, texts, metadata, error, message):
    version = index.table.version
    with pytest.raises(error, match=message):
        index.add(ids, texts, metadata)
    assert index.table.version == version


def test_bad_searches_are_refused(index):
    for call, error, message in [
        (lambda: index.search(" "), ValueError, "query is blank"),
        (lambda: index.search(["cat"]), TypeError, r"run\(\)"),
        (lambda: index.search("x" * 10**7), ValueError, "the limit is 20,000"),
        (lambda: index.search("cat", 0), ValueError, "k must be at least 1"),
        (lambda: index.search("cat", method="bm25"), ValueError, "method must be one of"),
        (lambda: index.search("cat", where="lang = 'en'"), TypeError, "where must be a dict"),
        (lambda: index.search("cat", where={"lang": ["en"]}), TypeError, "must be one value"),
        (lambda: index.run(["cat"]), TypeError, "enumerate"),
        (lambda: index.run({3: ""}), ValueError, "query 3 is blank"),
        (lambda: index.remove("a"), TypeError, "single string"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        (counting_encoder(order=list(reversed(range(len(WORDS))))), {}),
        (counting_encoder(order=list(range(5))), {}),
        (counting_encoder(), {"query_prefix": "query "}),
        (counting_encoder(), {"document_prefix": "query "}),
        (counting_encoder(), {"chunk_size": 8}),
    ],
)
def test_another_encoder_or_setting_is_refused(index, tmp_path, encoder, options):
    with pytest.raises(ValueError, match="reencoded"):
        TextIndex(tmp_path / "index", encoder, **options)


def test_an_encoder_that_is_trained_after_opening_is_refused(tmp_path):
    index = TextIndex(tmp_path, encoder := counting_encoder())
    encoder.table.weight.data += 0.1
    for call in (lambda: index.search("cat"), lambda: index.add([1], ["cat"])):
        with pytest.raises(ValueError, match="reencoded"):
            call()


def test_an_encoder_whose_limit_leaves_no_room_after_opening_is_refused(tmp_path):
    index = TextIndex(tmp_path, encoder := counting_encoder(), document_prefix="query ")
    encoder.max_length = 1
    with pytest.raises(ValueError, match="reencoded"):
        index.add([1], ["cat dog"])


def test_prefixes_default_to_the_models_prompts(tmp_path):
    encoder = counting_encoder()
    encoder.prompts = {"query": "dog ", "passage": "fish "}
    TextIndex(tmp_path, encoder).add([1], ["dog"])
    index = TextIndex(tmp_path, counting_encoder(), query_prefix="dog ", document_prefix="fish ")
    [hit] = index.search("fish", method="dense")
    assert (hit.passage, hit.score) == ("dog", pytest.approx(1))


def test_reencoding_needs_no_old_encoder_and_keeps_whole_texts(index, tmp_path):
    long = "  cat. " * 40 + "\n"
    index.add(["long", "blank"], [long, " "])
    old, before = TextIndex(tmp_path / "index", None), contents(index)
    assert found(old, "dog", method="keyword") == [7]
    with pytest.raises(ValueError, match="without an encoder"):
        old.search("dog")
    other = counting_encoder(order=list(reversed(range(len(WORDS)))))
    new = old.reencoded(tmp_path / "new", other)
    assert len(new) == 5 and contents(new)["long", 0] == long and contents(old) == before
    assert new.search("dog", 1) == index.search("dog", 1)
    for folder in ("index", "new"):
        with pytest.raises(FileExistsError):
            old.reencoded(tmp_path / folder, other)


def test_a_wrong_folder_or_encoder_makes_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no index"):
        TextIndex(tmp_path / "absent", None)
    with pytest.raises(TypeError, match="query_prefix must be a string"):
        TextIndex(tmp_path / "absent", counting_encoder(), query_prefix=1)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        TextIndex(tmp_path / "file", counting_encoder())


def test_a_missing_extra_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "embedlib.search.store", raising=False)
    monkeypatch.setitem(sys.modules, "lancedb", None)
    with pytest.raises(ModuleNotFoundError, match="needs lancedb") as caught:
        TextIndex(tmp_path, counting_encoder())
    assert str(caught.value).endswith(f"Run: {install_command('search')}")
