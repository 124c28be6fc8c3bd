"""Turns text into vectors with a small ONNX model, downloaded on first use."""

import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from storage.errors import UserError

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_LATIN = re.compile(r"[A-Za-zÀ-ɏ]")
_LETTER = re.compile(r"[^\W\d_]")
_FILES = ["onnx/model_quantized.onnx", "config.json", "tokenizer*.json", "special_tokens_map.json"]


class EmbedderUnavailableError(UserError):
    pass


class Embedder:
    name = "Xenova/all-MiniLM-L6-v2"
    passage_size = 1000

    def __init__(self) -> None:
        self._model: TextEmbedding | None = None
        self._loading = threading.Lock()

    def covers(self, text: str) -> bool:
        """An English model's vectors for other scripts are noise that pushes good keyword hits down."""
        return len(_LATIN.findall(text)) >= 0.9 * len(_LETTER.findall(text)) > 0

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._loading:
            self._model = self._model or self._load()
        return np.array(list(self._model.embed(texts, batch_size=4)), dtype=np.float32)

    def _load(self) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        cached = isinstance(try_to_load_from_cache(self.name, _FILES[0]), str)
        try:
            folder = snapshot_download(self.name, allow_patterns=_FILES, local_files_only=cached)
        except OSError as error:
            raise EmbedderUnavailableError(
                "The embedding model could not be downloaded, so search goes by keywords alone; "
                "check the network, or set HF_ENDPOINT to a mirror."
            ) from error
        if all(model["model"] != self.name for model in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(self.name, PoolingType.MEAN, True, ModelSource(hf=self.name), 384, _FILES[0])
        return TextEmbedding(self.name, specific_model_path=folder)
