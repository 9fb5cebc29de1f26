"""GPT-2's matrix and tokens from the local cache, against transformers. Whole processes."""

import os
import subprocess
import sys
from functools import partial

from measure import race, versus

from embedlib import load_token_vectors

NAME = "openai-community/gpt2"
OURS = f"""
import embedlib
vectors = embedlib.load_token_vectors({NAME!r})
tokens, table = vectors.tokens, vectors.weight
"""
PEER = f"""
from transformers import AutoModel, AutoTokenizer
table = AutoModel.from_pretrained({NAME!r}).get_input_embeddings().weight.detach()
tokens = AutoTokenizer.from_pretrained({NAME!r}).convert_ids_to_tokens(list(range(len(table))))
"""
DIGEST = "import zlib; print(zlib.crc32(table.numpy()), zlib.crc32(repr(tokens).encode()))"


def run(code: str) -> bytes:
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", code + DIGEST]
    return subprocess.run(command, env=offline, capture_output=True, check=True).stdout


if __name__ == "__main__":
    load_token_vectors(NAME)  # fill the cache
    (ours, peer), (a, b) = race(partial(run, OURS), partial(run, PEER), rounds=5)
    assert a == b
    print(versus(ours, peer, "transformers"))
