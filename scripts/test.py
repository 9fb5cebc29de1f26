"""Run all the tests, or those of some chapters: ``python -m scripts.test [chapter ...]``."""

import os
import subprocess
import sys

from scripts.chapters import ROOT, choose

NBVAL = [
    *("--nbval", "--nbval-current-env", "--nbval-sanitize-with", "book/nbval.cfg"),
    *("-p", "scripts.kernels"),
]
# Linux's malloc gives a freed tensor's pages back, and the next training step asks for them again.
# That is a tenth to a third of a small model's time. So let it keep up to 1 GB.
KEEP_PAGES = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


def main(names: list[str]) -> int:
    chosen = choose(names)
    only = ["tests/book", *(f"--chapter={chapter.name}" for chapter in chosen)]
    # The notebooks take longest, so they go first, and the short tests fill the end.
    paths = [*(str(c.path) for c in chosen), *(only if names else ["tests", "embedlib"])]
    # Small models gain little from a second thread, so two tests run at once, on one each.
    in_two = ["-n2", "--dist=loadfile", "--no-loadscope-reorder"] if len(chosen) > 1 else []
    threads = {"OMP_NUM_THREADS": "1"} if in_two else {}
    command = [sys.executable, "-m", "pytest", "-m", "not install", *NBVAL, *in_two, *paths]
    return subprocess.call(command, cwd=ROOT, env=os.environ | threads | KEEP_PAGES)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
