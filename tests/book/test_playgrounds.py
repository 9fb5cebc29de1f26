"""The playgrounds give what Python gives, and can be used."""

import ast
import json
import random
import re
from itertools import product

import pytest
import torch
from playwright.sync_api import expect

import embedlib
from embedlib.course import data, hub
from scripts import playgrounds
from tests.book.chapters import cells

pytestmark = pytest.mark.site
ODD = [
    *("", " ", "  two  spaces ", "\ttab\nline", "it's I'LL we'd", "aaaaaaa", "1000 1001 ½ ²"),
    *("猫がソファで寝ている。", "ｶﾀｶﾅ　ＡＢＣ", "猫在沙发上睡觉。", "고양이", "ΟΔΟΣ Привет", "İ ß"),
    *("café cafe\u0301", "👩‍🔧✅", "\ufeffa\u00a0b\u0085c\u200b", "<b>$x$</b> a+b=c|d^`e`~"),
    *("BERT's [CLS] and [UNK]", "x" * 101, "snow☃ “quoted”—so…"),
    *("one\r\n\r\n\ttwo\r", "a <|endoftext|> b<|endoftext|>", "<|endoftext|"),
]
PAGES = {
    "tokenizer": "book/welcome.html",
    "neighbours": "book/meaning/similarity.html",
    "positions": "book/order/long_context.html",
}


@pytest.fixture(scope="module")
def texts():
    messages = [text for some in data.translations().values() for text in some[:100]]
    return [*ODD, *messages, *(review[:200] for review in data.imdb_texts()[:100])]


def computed(page, site, modules, body, given):
    """What ``body`` returns in the browser, with the modules' exports as ``m``."""
    page.goto(f"{site}search.html")
    return page.evaluate(
        f"""async ([urls, given]) => {{
          const m = Object.assign({{}}, ...await Promise.all(urls.map(url => import(url))));
          {body}
        }}""",
        [[f"{site}_static/modules/playgrounds/{name}.js" for name in modules], given],
    )


def opened(page, site, name):
    page.goto(site + PAGES[name])
    form = page.locator(f".playground.{name}")
    expect(form.get_by_role("status")).not_to_contain_text("JavaScript")
    return form


def answer(form, text):
    form.get_by_role("textbox").fill(text)
    expect(form.get_by_role("status")).not_to_contain_text("Loading")
    return form.get_by_role("status").inner_text()


@pytest.mark.download
def test_ids_and_rows_are_gpt2s(desktop, site, texts):
    body = """const gpt2 = await m.loadTokenizer();
      return given.map(text => m.stages(gpt2, text).at(-1).ids)
        .map(ids => [ids, ids.map(gpt2.row)])"""
    ids, rows = zip(*computed(desktop, site, ["bpe"], body, texts), strict=True)
    assert list(ids) == hub.tokenizer(hub.GPT2)(texts).input_ids
    table = hub.tensor(hub.GPT2, "wte.weight")[:, : playgrounds.COLUMNS]
    found = torch.tensor([row for some in rows for row in some])
    expected = table[[n for some in ids for n in some]]
    torch.testing.assert_close(found, expected, rtol=0, atol=0.00501)


def test_the_keyboard_steps_through_the_merges(desktop, site):
    form = opened(desktop, site, "tokenizer")
    assert answer(form, " the 猫").startswith("4 tokens")
    form.locator("summary").press("Enter")
    assert form.locator("tbody tr").first.inner_text().split()[:2] == ["␣the", "262"]
    pieces, slider = form.locator(".pieces .piece"), form.get_by_role("slider")
    slider.press("Home")
    expect(pieces).to_have_text(["␣", "t", "h", "e", "␣", "‹E7›", "‹8C›", "‹AB›"])
    slider.press("ArrowRight")
    expect(form.locator(".merge")).to_contain_text("merge of rank 0: ␣ + t")
    expect(form.locator(".pieces .newest")).to_have_text("␣t")


def test_the_tokenizer_opens_small_and_with_the_true_tokens_of_its_text(desktop, site):
    form = opened(desktop, site, "tokenizer")
    pieces, status = form.locator(".pieces .piece"), form.get_by_role("status")
    at_first = status.inner_text(), pieces.all_inner_texts()
    assert form.bounding_box()["height"] <= 235
    text = form.get_by_role("textbox").input_value()
    assert answer(form, "") == "0 tokens from 0 characters."
    assert (answer(form, text), pieces.all_inner_texts()) == at_first


@pytest.mark.download
def test_the_tokenizer_reads_a_text_as_it_was_pasted_up_to_its_limit(desktop, site):
    desktop.context.grant_permissions(["clipboard-read", "clipboard-write"])
    form = opened(desktop, site, "tokenizer")
    box, status = form.get_by_role("textbox"), form.get_by_role("status")

    def paste(text):
        desktop.evaluate("text => navigator.clipboard.writeText(text)", text)
        box.press("ControlOrMeta+a")
        box.press("ControlOrMeta+v")

    def assert_reads(text):
        ids = hub.tokenizer(hub.GPT2)(text).input_ids
        expect(status).to_contain_text(f"{len(ids):,} tokens from")
        expect(form.locator("td:nth-child(2)")).to_have_text([str(n) for n in ids[:100]])

    paste("a\r\n\tb\n\u200b")
    assert_reads("a\r\n\tb\n\u200b")
    marks = ["a", "\\r", "\\n", "\\t", "b", "\\n", "‹U+200B›"]
    expect(form.locator(".pieces .piece")).to_have_text(marks)
    expect(status).to_contain_text("\\t is a tab")
    box.press("ControlOrMeta+Home")
    box.press_sequentially("so\n")
    assert_reads("so\na\r\n\tb\n\u200b")
    long = "The 😀 sleeps.\n" * 100
    paste(long[:1000])
    assert_reads(long[:1000])
    expect(status).not_to_contain_text("limit")
    paste(long)
    expect(status).to_contain_text(
        "1,000 characters, which is this box's limit. Your text has 1,400"
    )
    assert_reads(long[:1000])
    assert box.input_value() == long


@pytest.mark.download
def test_the_small_table_keeps_most_of_gpt2s_neighbours():
    small = embedlib.Vectors(*playgrounds.unpacked(playgrounds.read("gpt2_words")))
    gpt2 = embedlib.load_token_vectors(hub.GPT2, whole_words=True)
    whole = embedlib.Vectors(small.tokens, torch.stack([gpt2[word] for word in small]))
    ours, theirs = (t.search(t.weight[::40], 9)[1][:, 1:] for t in (small, whole))
    assert (ours[:, :, None] == theirs[:, None]).any(dim=2).float().mean() > 0.8


def test_neighbours_and_analogies_are_the_librarys(desktop, site):
    table = embedlib.Vectors(*playgrounds.unpacked(playgrounds.read("gpt2_words")))
    expected = {"king − man+woman": table.analogy("man", "king", "woman", 8)}
    expected["ｃａｔ"] = table.nearest("cat", 8)
    draw = random.Random(0)
    for a, b, c in (draw.sample(table.tokens, 3) for _ in range(15)):
        expected |= {a: table.nearest(a, 8), f"{b} - {a} + {c}": table.analogy(a, b, c, 8)}
    form = opened(desktop, site, "neighbours")
    for text, best in expected.items():
        answer(form, text)
        shown = [line.split() for line in form.get_by_role("listitem").all_inner_texts()]
        assert [word for word, _ in shown] == [word for word, _ in best]
        assert [float(c) for _, c in shown] == pytest.approx([c for _, c in best], abs=0.0051)
    answer(form, "king - man + woman")
    form.get_by_role("checkbox").press("Space")
    expect(form.get_by_role("status")).to_contain_text("cosine: king.")


def test_an_unknown_word_gets_advice_and_stays_text(desktop, site):
    form = opened(desktop, site, "neighbours")
    assert "“Paris” stands in for “paris”" in answer(form, "paris")
    assert "“猫” is not among" in answer(form, "猫")
    assert "“<i>x</i>” is not" in answer(form, "<i>x</i>")
    assert "cancel out" in answer(form, "cat + dog - cat - dog")
    assert form.get_by_role("listitem").count() == 0
    said = answer(form, "king - man + woman = queen")
    assert "Read as: king − man + woman." in said and "“queen”, is number 1," in said


def test_a_sum_is_read_as_it_was_meant_or_gets_a_hint(desktop, site):
    royal = [
        *("man is to king as woman is to", "man is to king, as woman is to what?"),
        *("man:king::woman:?", "man : king = woman : queen", "king-man+woman=?"),
        *("queen = king – man + woman", "ｋｉｎｇ\u3000－\u3000ｍａｎ ＋ ｗｏｍａｎ"),
        *("king ー man + woman", "KING minus man plus woman", "king - (man - woman) -> queen"),
        "“king”\t−\r\n'man' + woman.",
    ]
    readings = dict.fromkeys(royal, "king − man + woman")
    readings |= {"e-mail": "email", "e-mail+letter": "email + letter", "-king": "− king"}
    readings |= {"plus": "plus", "King": "King", "rôle": "role"}
    hints = {
        **dict.fromkeys(["ice cream", "cat, dog", "man is to king", "a cat " * 999], "A phrase"),
        **dict.fromkeys(["😀", "コーヒー", "42", "x" * 5000], "is not among"),
        **dict.fromkeys(["2*king", "a = b = c", "king)", "man:king"], "Write a sum as"),
        **dict.fromkeys(["well-known", "king-man"], "put spaces around the minus"),
        **{"freind": "Try: friend", "pianos": "Try: piano", "king -": "after the sign"},
        **{"": "Type a word", "(king": "Close the bracket"},
    }
    body = """const table = await m.loadTable("gpt2_words");
      return Object.fromEntries(given.map(text => [text, m.readSum(table, text)]))"""
    found = computed(desktop, site, ["table", "sums"], body, [*readings, *hints])
    assert {text: found[text].get("reading") for text in readings} == readings
    for text, hint in hints.items():
        assert hint in found[text]["hint"] and len(found[text]["hint"]) < 200


def test_positions_and_scores_are_those_of_the_chapters_cell(desktop, site):
    names = {"torch": torch} | {name: getattr(embedlib, name) for name in embedlib.__all__}
    for cell in cells("long_context", "code"):
        for node in ast.parse(cell.source).body:
            if getattr(node, "name", "") in ("scaled_rope", "position_scores"):
                exec(ast.unparse(node), names)
    dials = {
        "scheme": ["sinusoids", "RoPE", "RoPE", "RoPE", "ALiBi"],
        "width": [8, 32, 128],
        "base": [10, 1e4, 1e6],
        "scaling": ["none", "linear", "ntk", "llama3", "yarn"],
        "factor": [1, 3, 16],
        "start": [0, 500],
        "head": [0, 7],
    }
    some = random.Random(0).sample(list(product(*dials.values())), 120)
    given = [dict(zip(dials, values, strict=True)) for values in some]
    body = """return JSON.stringify(given.map(m.positionsAndScores)
      .map(({ grid, scores }) => [grid.filter((_, n) => n % 51 === 0), scores]))"""
    found = json.loads(computed(desktop, site, ["schemes"], body, given))
    for settings, shown in zip(given, found, strict=True):
        scaling = None if settings["scaling"] == "none" else settings["scaling"]
        grid, scores = names["position_scores"](**settings | {"scaling": scaling})
        shown = [torch.tensor(values, dtype=torch.float32) for values in shown]
        torch.testing.assert_close(shown, [grid[::51], scores], rtol=0, atol=1e-4)


def test_only_a_sinusoids_scores_follow_the_keys_position(desktop, site):
    form = opened(desktop, site, "positions")
    for scheme in ("sinusoids", "RoPE", "ALiBi"):
        form.get_by_role("combobox", name="scheme").select_option(scheme)
        said = set()
        for key in ("Home", "End"):
            form.get_by_role("slider", name="position").press(key)
            said.add(form.get_by_role("status").inner_text())
        assert len(said) == 1 + (scheme == "sinusoids") and "NaN" not in str(said)
        assert form.get_by_role("combobox", name="scaling").is_visible() == (scheme == "RoPE")


def depths(form, line=".scores", attribute="points"):
    """How far down the chart each point of a line is drawn, in percent."""
    points = form.locator(line).get_attribute(attribute).split()
    return [float(point.split(",")[1]) for point in points]


def test_linear_scaling_stretches_the_drawn_curve(desktop, site):
    form = opened(desktop, site, "positions")
    form.get_by_role("combobox", name="scaling").select_option("linear")
    form.get_by_role("slider", name="factor").press("End")
    scaled, plain = depths(form), depths(form, ".others", "d")
    assert scaled[::16] == pytest.approx(plain[:16]) and scaled != plain
    expect(form.get_by_text("this many times as long")).to_be_visible()


def test_each_alibi_head_has_half_the_slope_of_the_last_on_one_axis(desktop, site):
    form = opened(desktop, site, "positions")
    form.get_by_role("combobox", name="scheme").select_option("ALiBi")
    head, falls, axes = form.get_by_role("slider", name="head"), [], set()
    for key in ["Home", *7 * ["ArrowRight"]]:
        head.press(key)
        line = depths(form)
        falls.append(line[-1] - line[0])
        axes.add(form.locator(".upright").inner_text())
    assert falls[1:] == pytest.approx([fall / 2 for fall in falls[:-1]])
    assert len(axes) == 1 and falls[-1] > 3
    expect(form.locator(".key")).to_have_text("−16 or less0")


@pytest.fixture(scope="module")
def encoder():
    _, rows = playgrounds.unpacked(playgrounds.read("static_encoder"))
    return embedlib.StaticEncoder(rows, hub.tokenizer(hub.MINILM))


@pytest.mark.download
def test_the_encoder_is_the_librarys(desktop, site, texts, encoder):
    body = """const table = await m.loadTable("static_encoder");
      return JSON.stringify(given.map(text => [...m.encode(table, text)]))"""
    found = json.loads(computed(desktop, site, ["table", "encoder"], body, texts))
    torch.testing.assert_close(torch.tensor(found).float(), encoder.encode(texts))


def test_each_playgrounds_data_is_at_most_3_mb():
    sizes = {path.stem: path.stat().st_size for path in playgrounds.DATA.iterdir()}
    assert len(sizes) == 3 and max(sizes.values()) <= 3e6


@pytest.mark.parametrize("name", ["tokenizer", "neighbours"])
def test_on_a_phone_data_loads_on_use_and_again_after_a_failure(phone, site, name):
    asked = []

    def fail_once(route):
        asked.append(route.request.url)
        route.continue_() if len(asked) > 1 else route.abort()

    phone.route("**/_static/data/*", fail_once)
    form = opened(phone, site, name)
    assert asked == []
    assert "did not load" in answer(form, "cat")
    form.get_by_role("button").first.tap()
    expect(form.get_by_role("status")).to_contain_text(re.compile("Nearest|tokens from"))
    expect(form.locator("li, .piece").first).to_be_visible()
    answer(form, "W" * 2000)
    assert len(asked) == 2
    assert phone.evaluate("document.documentElement.scrollWidth") <= phone.viewport_size["width"]
