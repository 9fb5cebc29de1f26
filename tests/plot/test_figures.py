import subprocess
import sys

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from embedlib import Vectors
from embedlib._commands import install_command
from embedlib.plot import similarity_grid, table_heatmap, token_map

TOKENS = ["$x$", r"$\broken{$", "<s>", "</script>", "猫", "说", "ねこ"]


@pytest.fixture(autouse=True)
def _close():
    yield
    plt.close("all")


def test_a_grid_holds_the_cosines_and_draws_tokens_as_text():
    weight = torch.randn(7, 3)
    ax = similarity_grid(Vectors(TOKENS, weight), TOKENS)
    ax.figure.canvas.draw()  # a missing glyph warns, and broken TeX raises
    drawn = torch.tensor(ax.images[0].get_array().data)
    assert_close(drawn, F.cosine_similarity(weight[:, None], weight, dim=-1))
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert [label.get_text() for label in labels] == TOKENS
        assert not any(label.get_parse_math() for label in labels)


def test_a_heat_map_spells_out_blank_tokens_and_survives_nan():
    table = torch.tensor([[1.0, float("nan")], [-3.0, 0.0], [0.0, 0.0]], requires_grad=True)
    ax = table_heatmap(table.bfloat16(), ["\n", " ", ""])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["\\n", "' '", "''"]
    assert ax.images[0].get_clim() == (-3, 3)
    with pytest.raises(ValueError, match="2 tokens for 3 rows"):
        table_heatmap(table, ["a", "b"])


def test_a_map_of_ids_labels_each_row_with_its_own_token():
    ax = table_heatmap(torch.eye(2), {"b": 1, "a": 0})
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    with pytest.raises(TypeError, match="a set has"):
        table_heatmap(torch.eye(2), {"a", "b"})


def test_tokens_may_be_a_maps_keys_but_not_a_frames_column_names():
    vectors, ids = Vectors(["a", "b"], torch.eye(2)), {"b": 7, "a": 3}
    assert token_map(vectors, ids).data[0].text == ("b", "a")
    assert [t.get_text() for t in similarity_grid(vectors, ids).get_yticklabels()] == ["b", "a"]
    for draw in (token_map, similarity_grid, lambda v, tokens: table_heatmap(v.weight, tokens)):
        with pytest.raises(TypeError, match="data frame"):
            draw(vectors, pd.DataFrame({"a": ["b"], "b": ["a"]}))


def test_heat_maps_can_share_an_axis():
    for ax in plt.subplots(1, 2, sharey=True)[1]:
        table_heatmap(torch.eye(2), ["a", "b"], ax=ax)
    assert ax.get_yticks().tolist() == [0, 1]


def test_a_map_of_flat_data_keeps_its_distances_and_groups():
    weight = F.normalize(torch.randn(7, 2)) @ torch.linalg.qr(torch.randn(5, 2)).Q.T
    figure = token_map(Vectors(TOKENS, weight), {"a": TOKENS[:3], "b": TOKENS[3:]})
    points = torch.cat([torch.tensor([trace.x, trace.y]).T for trace in figure.data])
    assert [trace.name for trace in figure.data] == ["a", "b"]
    assert_close(torch.pdist(points), torch.pdist(weight), atol=1e-3, rtol=0)


def test_groups_may_be_numbered():
    figure = token_map(Vectors(TOKENS, torch.randn(7, 3)), {0: TOKENS[:3], 1: TOKENS[3:]})
    assert [trace.name for trace in figure.data] == ["0", "1"]


def test_a_map_of_one_token():
    assert token_map(Vectors(["a"], [[2.0]])).data[0].x == (0,)


def test_a_missing_extra_gives_the_install_command():
    code = "import sys; sys.modules['plotly'] = None; import embedlib.plot"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith(f"Run: {install_command('plot')}\n")


@pytest.mark.parametrize("convert", [torch.Tensor.requires_grad_, torch.Tensor.numpy])
def test_coordinates_follow_their_entries_into_groups(convert):
    vectors = Vectors(["a", "b", "c"], [[1, 0, 0], [4, 3, 0], [0, 1, 0]])
    layout = convert(torch.tensor([[0.0, 9.0], [70.0, 8.0], [2**-20, 7.0]]))
    figure = token_map(vectors, {"one": ["c", "a"], "two": ["b"]}, coordinates=layout)
    assert [(t.x, t.y) for t in figure.data] == [((2**-20, 0), (7, 9)), ((70,), (8,))]
    assert figure.data[0].hovertext[1] == "<b>a</b><br>b 0.80<br>c 0.00"  # not as drawn
    assert figure.layout.xaxis.title.text == "first coordinate"
    assert figure.layout.yaxis.title.text == "second coordinate"


def test_with_coordinates_every_entry_is_drawn():
    vectors = Vectors(map(str, range(501)), torch.randn(501, 3))
    assert len(token_map(vectors).data[0].x) == 500
    assert len(token_map(vectors, coordinates=torch.randn(501, 2)).data[0].x) == 501


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ([[0, 0]], r"must be \[2, 2\].* got \[1, 2\]"),
        (torch.zeros(2, 3), r"got \[2, 3\]"),
        ([[0, 0], [1, float("nan")]], r"point 1, for 'b', is \[1.0, nan\]"),
        ([[float("inf"), 0], [1, 1]], "point 0, for 'a'"),
    ],
)
def test_bad_coordinates_are_refused(layout, message):
    with pytest.raises(ValueError, match=message):
        token_map(Vectors(["a", "b"], torch.eye(2)), ["a"], coordinates=layout)


@pytest.mark.parametrize("layout", [None, torch.eye(2)])
def test_whole_texts_are_wrapped_cut_and_escaped(layout):
    vectors = Vectors(["<b>$x$</b>\nnine-char " * 30, "猫" * 300], [[1, 0], [4, 3]])
    [points] = token_map(vectors, coordinates=layout).data
    markup = "&lt;b&gt;&#36;x&#36;&lt;/b&gt;"
    first_line, cats = f"{markup} nine-char {markup} nine-", "猫" * 20
    assert points.hovertext[1] == f"<b>{'<br>'.join([cats] * 5)}…</b><br>{first_line}… 0.80"
    assert points.hovertext[0].startswith(f"<b>{first_line}<br>char {markup}")
    assert (points.mode, points.text) == ("markers", (f"{first_line}…", f"{cats}…"))


def test_a_long_name_is_kept_whole_under_pca():
    name = "The Film " * 11
    assert token_map(Vectors([name], [[1.0]])).data[0].text == (name,)
