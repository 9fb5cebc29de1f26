"""The imports that most chapters share. ``scripts.forking`` pays for them once."""

import gc
import importlib
import os
import warnings

MODULES = [
    "ipykernel.kernelapp",
    "matplotlib.pyplot",
    "sentence_transformers",  # with PyTorch, transformers, pandas and scikit-learn
    "transformers.models.bert.modeling_bert",
    "gensim.models",
    "embedlib.course",
]

# A kernel sets this as it starts, but matplotlib reads it on import.
os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
gc.disable()
warnings.filterwarnings("ignore", "IProgress not found")  # as setup() does
for name in MODULES:
    importlib.import_module(name)
gc.freeze()  # the garbage collector would otherwise copy all of this memory into every kernel
gc.enable()
