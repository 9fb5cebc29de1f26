"""The one list of published models that the book reads.

The chapters' download lines and the table in the credits are made from it.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from embedlib._commands import hub_command

WEIGHTS = "model.safetensors"
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")


class Model(NamedTuple):
    """A model on the Hugging Face Hub. Its sizes are in MB."""

    key: str  # for the command line
    title: str
    maker: str
    licence: str
    weights: int
    tokenizer: int  # 0 if the book reads none
    tables: int = 0
    table_keys: str = ""  # a pattern, for chapters that need only its input
    layers: tuple[tuple[str, int], ...] = ()  # the config that fits those
    extras: tuple[str, ...] = ()  # small files that go with the whole model
    own_files: tuple[str, ...] = ()  # if it is not laid out for transformers


GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
ALBERT = "albert/albert-base-v2"
T5 = "google-t5/t5-small"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
VIT = "google/vit-base-patch16-224"
DETR = "facebook/detr-resnet-50"
WHISPER = "openai/whisper-tiny"
BART = "facebook/bart-large-mnli"
PYTHIA = "EleutherAI/pythia-70m"
MODERNBERT = "answerdotai/ModernBERT-base"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SIGLIP = "google/siglip-base-patch16-224"
PIPER = "rhasspy/piper-voices"
MULTILINGUAL_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

_APACHE = "Apache 2.0"
_BERT_TABLES = r"(word|position)_embeddings\.weight|cls\.predictions\.bias"
_NO_LAYERS = (("num_hidden_layers", 0),)
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_MODULES = (
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
MODELS = {
    GPT2: Model("gpt2", "GPT-2", "OpenAI", "MIT", 548, 1, 154, "wte"),
    BERT: Model("bert", "BERT", "Google", _APACHE, 440, 1, 95, _BERT_TABLES),
    MULTILINGUAL_BERT: Model(
        "mbert", "multilingual BERT", "Google", _APACHE, 714, 2
    ),
    ROBERTA: Model(
        "roberta",
        "RoBERTa",
        "Facebook AI",
        "MIT",
        499,
        1,
        156,
        r"embeddings\..*(weight|bias)",
        _NO_LAYERS,
    ),
    ALBERT: Model("albert", "ALBERT", "Google", _APACHE, 47, 1),
    T5: Model(
        "t5",
        "T5 small",
        "Google",
        _APACHE,
        242,
        1,
        95,
        r"shared|block\.0\.|final_layer_norm",
        (("num_layers", 1), ("num_decoder_layers", 1)),
    ),
    LLAMA: Model(
        "smollm2",
        "SmolLM2",
        "Hugging Face",
        _APACHE,
        269,
        2,
        64,
        r"embed_tokens|layers\.0\.|model\.norm\.",
        (("num_hidden_layers", 1),),
    ),
    VIT: Model(
        "vit",
        "ViT",
        "Google",
        _APACHE,
        346,
        0,
        3,
        r"vit\.(embeddings|layernorm)",
        _NO_LAYERS,
    ),
    DETR: Model(
        "detr",
        "DETR",
        "Facebook AI",
        _APACHE,
        167,
        0,
        96,
        r"(backbone|input_projection)(?!.*_tracked)",
    ),
    WHISPER: Model(
        "whisper",
        "Whisper tiny",
        "OpenAI",
        _APACHE,
        151,
        3,
        extras=("generation_config.json",),
    ),
    PIPER: Model(
        "piper",
        "a Piper voice",
        "Rhasspy",
        "MIT",
        64,
        0,
        own_files=(_VOICE, f"{_VOICE}.json"),
    ),
    SIGLIP: Model(
        "siglip", "SigLIP", "Google", _APACHE, 813, 3, extras=("spiece.model",)
    ),
    BART: Model("bart", "BART", "Facebook AI", "MIT", 1629, 0),
    PYTHIA: Model("pythia", "Pythia", "EleutherAI", _APACHE, 166, 0),
    MODERNBERT: Model(
        "modernbert", "ModernBERT", "Answer.AI and LightOn", _APACHE, 599, 0
    ),
    MULTILINGUAL_MINILM: Model(
        "mminilm",
        "multilingual MiniLM",
        "Sentence Transformers",
        _APACHE,
        471,
        9,
        extras=_MODULES,
    ),
    MINILM: Model(
        "minilm",
        "MiniLM",
        "Sentence Transformers",
        _APACHE,
        91,
        1,
        extras=_MODULES,
    ),
    E5: Model(
        "e5", "E5 small", "Wang and others", "MIT", 133, 1, extras=_MODULES
    ),
    RERANKER: Model(
        "reranker",
        "a MiniLM reranker",
        "Sentence Transformers",
        _APACHE,
        91,
        1,
    ),
}


class Extent(IntEnum):
    """How much of a model is read. Each includes those before it."""

    CONFIGS = 0
    TOKENIZERS = 1
    TABLES = 2
    MODELS = 3


class Needs(dict[str, Extent]):
    """Models by name, each with the most that is read of it."""

    def __init__(
        self,
        models: Iterable[str] = (),
        tables: Iterable[str] = (),
        tokenizers: Iterable[str] = (),
        configs: Iterable[str] = (),
    ) -> None:
        lists = models, tables, tokenizers, configs
        for extent, names in zip(reversed(Extent), lists, strict=True):
            for name in names:
                self.setdefault(name, extent)

    def at(self, extent: Extent) -> list[str]:
        return [name for name in self if self[name] == extent]

    def files(self, name: str) -> list[str]:
        """The whole files of one of these models that the book reads."""
        if MODELS[name].own_files:
            return list(MODELS[name].own_files)
        reads = MODELS[name].tokenizer and self[name] >= Extent.TOKENIZERS
        is_whole = self[name] == Extent.MODELS
        weights = [WEIGHTS, *MODELS[name].extras] if is_whole else []
        return ["config.json", *(_TOKENIZER if reads else ()), *weights]

    def size(self, *names: str) -> str:
        """The size of the download: of these models, or else of all."""
        megabytes = 0
        for name in names or self:
            model, extent = MODELS[name], self[name]
            megabytes += model.tokenizer * (extent >= Extent.TOKENIZERS)
            megabytes += (0, 0, model.tables, model.weights)[extent]
        if megabytes < 1000:
            return f"{megabytes} MB"
        return f"{megabytes / 1000:.1f} GB"

    def describe(self) -> str:
        """Say what is needed.

        Example:
            >>> Needs([GPT2], tokenizers=[BERT, T5]).describe()
            'GPT-2, and the tokenizers of BERT and T5 small (551 MB)'
        """
        parts = []
        for extent in filter(self.at, reversed(Extent)):
            titles = [MODELS[name].title for name in self.at(extent)]
            is_one = len(titles) == 1
            what = extent.name.lower().replace("tables", "input layers")
            what = what.removesuffix("s" if is_one else "")
            lead = "" if extent == Extent.MODELS else f"the {what} of "
            parts.append(lead + _listed(titles))
        return f"{', and '.join(parts)} ({self.size()})"

    def command(self) -> str:
        """Return a command that downloads all of it, from any terminal."""
        words = []
        for extent in filter(self.at, reversed(Extent)):
            if extent != Extent.MODELS:
                words.append(f"--{extent.name.lower()}")
            words += [MODELS[name].key for name in self.at(extent)]
        return hub_command("embedlib.course.hub", *words)


def _listed(titles: list[str]) -> str:
    *others, last = titles
    return f"{', '.join(others)} and {last}" if others else last
