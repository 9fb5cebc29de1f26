"""Whatever pandas or gensim writes is read exactly, or refused with the argument to pass."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from embedlib import VectorFileError, load_vectors

# White space at a token's ends, or a line break, cannot be told from a file's own.
ODD = st.text("ab ,;\t\"'#.19-猫", min_size=1, max_size=6).filter(lambda t: t == t.strip())
KNOWN = st.sampled_from(["new york", "route 66", "NA", "nan", "1.5", "0", "word", '"', "a 1,5"])
TOKENS = st.lists(ODD | KNOWN, max_size=5, unique=True).flatmap(
    lambda odd: st.permutations([*odd, "cat"])
)


def values(seed, rows, width, kind):
    random = np.random.default_rng(seed)
    if kind == "whole":
        return random.integers(0, 4, (rows, width))
    table = random.normal(size=(rows, width)).astype(np.float32)
    table[0] *= kind != "zeros first"
    return table


def assert_exact(path, tokens, table, **options):
    read = load_vectors(path, **options)
    assert read.tokens == tokens, path.read_bytes()
    assert np.array_equal(read.weight.numpy(), table.astype(np.float32)), path.read_bytes()


@settings(max_examples=500)
@given(
    tokens=TOKENS,
    width=st.integers(1, 4),
    kind=st.sampled_from(["normal", "whole", "zeros first"]),
    columns=st.sampled_from([None, range(10, 99), [f"d{n}" for n in range(9)]]),
    label=st.sampled_from([None, "word", "Wort"]),
    header=st.booleans(),
    style=st.sampled_from(
        [(",", ".", "csv"), (";", ",", "csv"), ("\t", ".", "tsv"), (" ", ".", "txt")]
    ),
    options=st.sampled_from([{}, {"quoting": 2}, {"lineterminator": "\r\n", "encoding": "utf-16"}]),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore:.*skipped the title")
def test_what_pandas_writes(
    tmp_path, tokens, width, kind, columns, label, header, style, options, seed
):
    # Numbered columns of whole numbers, under a name that may be a token, are just one more row.
    assume(not (header and label == "Wort" and kind == "whole" and not isinstance(columns, list)))
    table = values(seed, len(tokens), width, kind)
    frame = pd.DataFrame(table, pd.Index(tokens, name=label), columns and columns[:width])
    path = tmp_path / f"frame.{style[2]}"
    frame.to_csv(path, sep=style[0], decimal=style[1], header=header, **options)
    try:
        assert_exact(path, tokens, table)
    except VectorFileError as error:
        # Only a file that can be read in two ways may be refused, and the arguments settle it.
        numbered = header and not isinstance(columns, list)
        bare_spaces = style[0] == " " and (not header or label == "Wort")
        assert kind == "whole" or (numbered and label == "Wort") or bare_spaces or width == 1, error
        assert re.search("header|delimiter=|format=", str(error)), path.read_bytes()
        assert_exact(path, tokens, table, header=header, delimiter=style[0])


@pytest.mark.parametrize("sep", "\t ")
@pytest.mark.parametrize("first", [0, 1, 2, 3])
@pytest.mark.parametrize("rows", [1, 2, 4])
@pytest.mark.parametrize(("label", "column"), [(None, 0), (None, "d0"), ("word", "d0")])
def test_a_first_row_of_two_integers_is_not_word2vecs_header(
    tmp_path, sep, first, rows, label, column
):
    tokens, table = ["1", "11", "item 7", "cat"][:rows], np.array([[first], [2], [2], [5]])[:rows]
    pd.DataFrame(table, pd.Index(tokens, name=label), [column]).to_csv(tmp_path / "frame", sep=sep)
    assert_exact(tmp_path / "frame", tokens, table, header=True, delimiter=sep)
    with suppress(VectorFileError):  # with no arguments it may be refused, but not misread
        assert_exact(tmp_path / "frame", tokens, table)


@pytest.mark.parametrize("sep", ",;\t ")
@pytest.mark.parametrize("width", [1, 2, 3, 50])
@pytest.mark.parametrize("label", [None, "word"])
def test_an_ordinary_frame_is_not_refused(tmp_path, sep, width, label):
    tokens, table = ["cat", "new york", 'o"p', "猫"], values(0, 4, width, "normal")
    pd.DataFrame(table, pd.Index(tokens, name=label)).to_csv(tmp_path / "frame", sep=sep)
    assert_exact(tmp_path / "frame", tokens, table)


@settings(max_examples=300)
@given(TOKENS, st.sampled_from([4, 8, 50]), st.booleans(), st.booleans(), st.integers(0, 999))
def test_what_gensim_writes(tmp_path, tokens, width, binary, header, seed):
    table, keyed = values(seed, len(tokens), width, "normal"), KeyedVectors(width)
    keyed.add_vectors(tokens, table)
    keyed.save_word2vec_format(tmp_path / "keyed", binary=binary, write_header=header or binary)
    try:
        assert_exact(tmp_path / "keyed", keyed.index_to_key, table)
    except VectorFileError:
        # gensim does not quote a token, so one with a space or quotes may be ambiguous.
        assert any(" " in token or '"' in token for token in tokens)


@pytest.mark.parametrize("first", ["0 0 0", "0.0 0.0 0.0", "0.5 1 2"])
def test_a_matrix_with_no_tokens_is_refused(load, first):
    with pytest.raises(VectorFileError, match="no tokens"):
        load(f"{first}\n0.25 0.5 1.5\n-1.5 0.5 2.5\n".encode())


@pytest.mark.parametrize(
    ("data", "options", "tokens", "rows"),
    [
        (b"a|1|7\nb|3|4.5\n", {"delimiter": "|"}, ["a", "b"], [[1, 7], [3, 4.5]]),
        (b'"a b" 1 2\nc 3 4\n', {"delimiter": " "}, ["a b", "c"], [[1, 2], [3, 4]]),
        (b'"a b" 1 2\nc 3 4\n', {"format": "glove"}, ['"a b"', "c"], [[1, 2], [3, 4]]),
        (b"a\t1,5\nb\t2,5\n", {"delimiter": "\t"}, ["a", "b"], [[1.5], [2.5]]),
        (b"a 7,0.5\nb 1.5,0.5\n", {"format": "csv"}, ["a 7", "b 1.5"], [[0.5], [0.5]]),
        (b"a 7,0.5\nb 1.5,0.5\n", {"format": "glove"}, ["a", "b"], [[7, 0.5], [1.5, 0.5]]),
        (b"w,x,7\na,1,2\n", {"header": True}, ["a"], [[1, 2]]),
        (b"3 2\na 1\n", {"header": False}, ["3", "a"], [[2], [1]]),
        ("é,1.5\n".encode("cp1252"), {"encoding": "cp1252"}, ["é"], [[1.5]]),
        (b"1 1\n\xe9 \0\0\0?", {"encoding": "latin-1"}, ["é"], [[0.5]]),
        (
            b"1 1\na 0.5?",
            {"format": "word2vec-binary"},
            ["a"],
            [np.frombuffer(b"0.5?", "<f4").tolist()],
        ),
    ],
)
def test_an_argument_settles_it(load, any_path, data, options, tokens, rows):
    vectors = load(data, **options)
    assert (vectors.tokens, vectors.weight.tolist()) == (tokens, rows)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b'"a b" 1 2\nc 3 4\n', {}, "format='glove'.*delimiter=' '"),
        (b"a\t1,5\nb\t2,5\n", {}, "delimiter="),
        (b"a 7,0.5\nb 1.5,0.5\n", {}, "format='csv'"),
        (b"a 1 2\n", {"format": "safetensors"}, "no safetensors"),
        (b"a 1 2\n", {"format": "gloves"}, "must be one of"),
        (b"a 1 2\n", {"delimiter": "e"}, "delimiter must be"),
        (b"a 1 2\n", {"header": 0}, "True, False or None"),
        (b"a 1 2\n\xff 3 4\n", {"encoding": "shift_jis"}, "encoding="),
    ],
)
def test_the_error_names_the_argument(load, data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        load(data, **options)
