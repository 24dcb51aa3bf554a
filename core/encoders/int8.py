"""Running DINOv2's blocks in 8 bits. `int8_graph.py` builds them, once on each computer."""

from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import platformdirs
import torch
from torch import Tensor

from core.data.parallel import in_threads
from core.encoders.dinov2 import Dinov2


class Int8Blocks:
    def __init__(self, network: Dinov2, layers: tuple[int, ...]) -> None:
        self._network, graph = network, _graph
        with suppress(OSError):  # a home that can't be written only costs time
            kept = joblib.Memory(platformdirs.user_cache_path("fewsight") / "graphs", verbose=0)
            graph = kept.cache(_graph, ignore=["network"])
        recipe = Path(__file__).with_name("int8_graph.py").read_bytes()
        onnxruntime.disable_telemetry_events()  # in case the caller imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # an image per core beats all cores on each image
        self._session = onnxruntime.InferenceSession(
            graph(network, layers, (network.fingerprint, recipe)),
            options,
            providers=["CPUExecutionProvider"],
        )

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        images = self._network.embed(pixels).numpy()[:, None]
        results = in_threads(lambda image: self._session.run(None, {"tokens": image}), images)
        return [torch.from_numpy(np.concatenate(layer)) for layer in zip(*results, strict=True)]


def _graph(network: Dinov2, layers: tuple[int, ...], key: object) -> bytes:
    from core.encoders.int8_graph import serialised  # importing onnx takes longer than building

    return serialised(network, layers)
