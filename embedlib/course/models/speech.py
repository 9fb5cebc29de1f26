"""Whisper, which listens, and Piper, which speaks."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedlib.course.hub.catalogue import MODELS, PIPER

RATE = 16_000  # samples a second, which is what Whisper takes


class Voice:
    """A Piper voice, whose table can be replaced.

    Attributes:
        ids: Each phoneme's ID.
        table: Its trained rows, ``[256, 192]``.
    """

    def __init__(self) -> None:
        import onnx
        from huggingface_hub import hf_hub_download

        model, about = (
            hf_hub_download(PIPER, file, local_files_only=True)
            for file in MODELS[PIPER].own_files
        )
        settings = json.loads(Path(about).read_bytes())
        self.ids = {p: n for p, [n] in settings["phoneme_id_map"].items()}
        self._rate = settings["audio"]["sample_rate"]
        self._model = onnx.load_model_from_string(Path(model).read_bytes())
        tensors = self._model.graph.initializer
        self._stored = next(t for t in tensors if t.name == "sid")
        self.table = torch.tensor(onnx.numpy_helper.to_array(self._stored))

    def say(self, ids: list[int], table: Tensor) -> Tensor:
        """The sound of these IDs, at ``RATE``, the same at every call."""
        import onnxruntime
        from scipy.signal import resample_poly

        self._stored.raw_data = table.numpy().astype("<f4").tobytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # The session runs once, so optimizing costs more time than it saves.
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
        session = onnxruntime.InferenceSession(
            self._model.SerializeToString(), options
        )
        inputs = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            # No noise in the sound, the usual pace, and no noise in that.
            "scales": np.array([0, 1, 0], np.float32),
        }
        [sound] = session.run(None, inputs)
        return torch.tensor(resample_poly(sound.ravel(), RATE, self._rate))


def player(sound: Tensor) -> Any:
    """A button that plays the sound."""
    from IPython.display import Audio

    return Audio(sound.numpy(), rate=RATE)


def spectrogram(sound: Tensor) -> Tensor:
    """Whisper's ``[1, 80, 3000]`` frames, from a sound at ``RATE``."""
    from transformers import WhisperFeatureExtractor

    batch = WhisperFeatureExtractor()(
        sound.numpy(), sampling_rate=RATE, return_tensors="pt"
    )
    frames: Tensor = batch.input_features
    return frames
