"""load_vectors against gensim on 100,000 × 300, and against itself at another size."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from measure import peak_memory, race, versus

from embedlib import Vectors, load_vectors

ROWS, WIDTH = 100_000, 300


def write(folder: str, rows: int, binary: bool) -> Path:
    """Text has five significant digits, as GloVe's published files do."""
    tokens, weight = [f"word{n}" for n in range(rows)], 0.4 * torch.randn(rows, WIDTH)
    path = Path(folder, f"{rows}.{'bin' if binary else 'txt'}")
    if binary:
        Vectors(tokens, weight).save(path)
        return path
    template = "%s" + " %.5g" * WIDTH + "\n"
    with path.open("w") as file:
        file.write(f"{rows} {WIDTH}\n")
        file.writelines(template % (t, *r.tolist()) for t, r in zip(tokens, weight, strict=True))
    return path


def prepare(path: Path, warm: bool = True) -> Callable[[], Vectors]:
    if warm:
        load_vectors(path, limit=2)  # loads the number parser
    return partial(load_vectors, path, progress=False)


if __name__ == "__main__":
    from gensim.models import KeyedVectors

    torch.manual_seed(0)
    table = 4 * ROWS * WIDTH / 2**20
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("text", "binary"):
            # A tenth of the binary file would sit in the processor's cache, and flatter it.
            sizes = (ROWS, 10 * ROWS) if kind == "binary" else (ROWS // 10, ROWS)
            paths = {n: write(folder, n, kind == "binary") for n in sizes}
            path = paths[ROWS]
            gensim = partial(KeyedVectors.load_word2vec_format, path, binary=kind == "binary")
            rounds = 5 if kind == "binary" else 1  # gensim is slow to read text
            (ours, peer), (a, b) = race(prepare(path), gensim, rounds=rounds)
            (small, large), _ = race(*map(prepare, paths.values()))
            assert a.tokens == b.index_to_key and (a.weight.numpy() == b.vectors).all()
            peaks = {n: peak_memory(prepare, file) for n, file in paths.items()}
            peak, growth = peaks[ROWS], peaks[sizes[1]] / peaks[sizes[0]]
            cold = peak_memory(prepare, path, False)
            print(f"{kind}:", versus(ours, peer, "gensim"))
            print(f"  peak {peak / table:.2f}× the table; {cold / table:.2f}× with imports")
            print(f"  10× the rows: {large / small:.1f}× time, {growth:.1f}× memory")
