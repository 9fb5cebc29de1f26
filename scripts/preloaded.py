"""The imports that most chapters share. ``scripts.forking`` pays for them once.

matplotlib, Plotly and ``embedlib`` are left to each chapter. The first two choose how to draw at
the moment they are imported, so they must be imported inside a running kernel.
"""

import gc

import ipykernel.kernelapp  # noqa: F401
import sentence_transformers  # noqa: F401  (with PyTorch, transformers, pandas and scikit-learn)

gc.freeze()  # the garbage collector would otherwise copy all of this memory into every kernel
