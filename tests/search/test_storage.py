"""Crashes, several writers, and what the folder holds."""

import json
import multiprocessing
import os
import random
import signal
import threading
import time

import lancedb
import pytest
from lancedb.index import IvfSq
from tqdm import tqdm

from embedlib import TextIndex
from tests.search.shared import WORDS, contents, counting_encoder, found

# LanceDB's threads do not survive a fork, so children come from a process that has not used it.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["embedlib", "tests.search.shared"])
IDS = range(1500)  # more than one batch of rows


def keep_replacing(folder, started):
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a kill would leak
    index = TextIndex(folder, counting_encoder())
    while True:
        for text in ("dog " * 9, "cat"):
            started.set()
            index.add(IDS, [text] * len(IDS))


def write(folder, word, repeats, barrier):
    barrier.wait()
    index = TextIndex(folder, counting_encoder(), chunk_size=4)
    for n in range(8):
        barrier.wait()
        index.add([f"{word} {n}", n], [word, f"{word} " * repeats])


@pytest.mark.slow
def test_a_kill_during_add_leaves_all_of_it_or_none(tmp_path):
    index = TextIndex(tmp_path, counting_encoder(), chunk_size=4)
    start = time.perf_counter()
    index.add(IDS, ["dog " * 9] * len(IDS))
    seconds, dogs = time.perf_counter() - start, contents(index)
    cats = {(str(id), 0): "cat" for id in IDS}
    for share in (0.6, 0.9, 1.2, 1.5):
        started = PROCESSES.Event()
        child = PROCESSES.Process(target=keep_replacing, args=(tmp_path, started))
        child.start()
        assert started.wait(120)
        time.sleep(share * seconds)
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        index = TextIndex(tmp_path, counting_encoder())
        assert {key: text for key, text in contents(index).items() if text} in (dogs, cats)
        assert len(index) == len(IDS) == len(index.search("cat dog", 2000, method="keyword"))
    index.add(["after"], ["bird"])  # the dead writer holds no lock
    assert found(index, "bird", k=1) == ["after"]


def test_a_crash_between_the_commit_and_the_tidying_shows_only_the_new_text(tmp_path, monkeypatch):
    index = TextIndex(tmp_path, counting_encoder(), chunk_size=4)
    index.add([1], ["dog " * 9])
    monkeypatch.setattr(type(index.table), "delete", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        index.add([1], ["cat"])
    assert [hit.passage for hit in index.search("dog")] == ["cat"] and len(index) == 1


def test_a_creation_that_was_cut_short_is_made_again(tmp_path):
    (tmp_path / "chunks.lance" / "_transactions").mkdir(parents=True)
    index = TextIndex(tmp_path, counting_encoder())
    index.table.drop_index("text_idx")
    assert index.search("cat") == []
    index.add([1], ["cat"])
    assert found(index, "cat", method="keyword") == [1]


@pytest.mark.slow
def test_two_processes_create_and_write_at_once(tmp_path):
    barrier = PROCESSES.Barrier(2, timeout=120)
    children = [
        PROCESSES.Process(target=write, args=(tmp_path / "new", word, repeats, barrier))
        for word, repeats in [("cat", 12), ("dog", 4)]
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]
    index = TextIndex(tmp_path / "new", counting_encoder())
    assert len(index) == 24
    for n in range(8):
        chunks = [text for (id, _), text in contents(index).items() if id == str(n)]
        assert chunks in (["cat " * 4] * 3, ["dog " * 4])


def test_a_search_sees_another_writers_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader, writer = (TextIndex("here", counting_encoder()) for _ in range(2))
    os.chdir(tmp_path.parent)
    writer.add([1], ["cat"])
    assert found(reader, "cat") == [1]


def test_a_later_version_or_a_foreign_table_is_refused(tmp_path):
    schema = TextIndex(tmp_path / "ours", counting_encoder()).table.schema
    for name, metadata, message in [
        ("later", {"embedlib.text_index": json.dumps({"version": 2})}, "format version 2"),
        ("foreign", {}, "not a TextIndex's"),
    ]:
        lancedb.connect(tmp_path / name).create_table(
            "chunks", schema=schema.with_metadata(metadata)
        )
        with pytest.raises(ValueError, match=message):
            TextIndex(tmp_path / name, counting_encoder())


@pytest.mark.slow
def test_many_small_adds_are_merged_and_indexed(tmp_path):
    index = TextIndex(tmp_path, counting_encoder())
    index.add(range(1000), ["dog"] * 1000)
    for n in range(40):
        index.add([f"late {n}"], ["cat"])
    assert index.table.stats()["fragment_stats"]["num_fragments"] < 12
    assert index.table.index_stats("text_idx").num_unindexed_rows < 12
    assert len(found(index, "cat", k=99, method="keyword")) == 40


def test_an_approximate_index_gives_exact_scores_and_sees_later_adds(tmp_path):
    draw = random.Random(0)
    index = TextIndex(tmp_path, counting_encoder())
    index.add(range(600), [" ".join(draw.choices(WORDS[1:7], k=9)) for _ in range(600)])
    exact = [hit.score for hit in index.search("cat dog", method="dense")]
    index.table.create_index("vector", config=IvfSq(distance_type="dot"))
    assert [h.score for h in index.search("cat dog", method="dense")] == pytest.approx(exact)
    index.add([0], ["猫"], [{"new": True}])
    assert (
        found(index, "猫", k=1, method="dense") == found(index, "cat", where={"new": True}) == [0]
    )
