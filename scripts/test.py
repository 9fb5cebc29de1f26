"""Run a tier of the tests: ``python -m scripts.test [--tier quick|standard|all] [chapter ...]``.

Each tier holds the one before it. Other options, written as ``--name=value``, go to pytest.
"""

import argparse
import os
import subprocess
import sys

from embedlib.course.notebook import choose_device
from scripts import scheduling
from scripts.chapters import ROOT, choose

NBVAL = [
    *("--nbval", "--nbval-current-env", "--nbval-sanitize-with", "book/nbval.cfg"),
    *("-p", "scripts.kernels"),
]
# Which tests each tier takes. pyproject.toml says what the markers mean.
TIERS = {
    "quick": "not (download or slow or site or thorough)",
    "standard": "not (site or thorough)",
    "all": "not install",
}
# Linux's malloc returns a freed tensor's pages to the system, and the next training step asks for
# them again. That takes a tenth to a third of a small model's time, so let it keep up to 1 GB.
# Asking for large pages, 64 MB at a time, makes the first use of that memory cheaper too.
KEEP_PAGES = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_TOP_PAD_": str(2**26),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def selection(tier: str, names: list[str], *, without_quick: bool = False) -> list[str]:
    """pytest's arguments for a tier, narrowed to some chapters if they are named."""
    chosen = choose(names)
    markers = f"({TIERS[tier]}) and not ({TIERS['quick']})" if without_quick else TIERS[tier]
    arguments = ["-m", markers]
    if tier != "quick":
        arguments += [*NBVAL, *(str(chapter.path) for chapter in chosen)]
    if tier == "all":
        arguments.append("--again")
    if names:
        return [*arguments, "tests/book", *(f"--chapter={chapter.name}" for chapter in chosen)]
    return [*arguments, "tests", "embedlib"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--tier", choices=TIERS, default="standard")
    parser.add_argument("--without-quick", action="store_true", help="leave out the quick tier")
    parser.add_argument("chapters", nargs="*", help="names of chapters or routes")
    options, for_pytest = parser.parse_known_args()

    device, cores = choose_device(), scheduling.usable_cores()
    workers = scheduling.count_workers(cores, scheduling.usable_memory(device))
    workers = min(workers, len(choose(options.chapters)))
    # A small model gains little from a second thread, so threads get only the cores left over.
    settings = {"OMP_NUM_THREADS": str(cores // workers), "EMBEDLIB_DEVICE": str(device)}
    if options.tier == "quick":  # so that a test which needs a download fails on every machine
        settings |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(ROOT / "_build" / "no-models")}
    command = [sys.executable, "-m", "pytest", "-p", "scripts.scheduling"]
    if workers > 1:
        command += [f"-n{workers}", "--dist=loadfile", "--no-loadscope-reorder"]
    can_fork = sys.platform == "linux" and device.type == "cpu"
    if can_fork and options.tier != "quick" and len(choose(options.chapters)) > workers:
        command.append("--fork-kernels")
    command += selection(options.tier, options.chapters, without_quick=options.without_quick)
    return subprocess.call(
        [*command, *for_pytest], cwd=ROOT, env=os.environ | settings | KEEP_PAGES
    )


if __name__ == "__main__":
    sys.exit(main())
