"""Importing torch, once and off the way to the first screen, since it takes seconds."""

import gc
import threading
from contextlib import suppress
from importlib import import_module

from core.errors import FewsightError

_importing = threading.Lock()  # two threads that import one cycle of modules can each get half
device_names: dict[str, str] = {}  # by --device, once they are known


def import_engine(device: str) -> None:
    with _importing:
        for module in ("classifier", "explain.layer_maps", "explain.ideas"):
            import_module(f"core.{module}")
        if device not in device_names:
            device_names[device] = import_module("core.devices").describe_device(device)


def warm_up(device: str) -> None:
    """Loads the default model and the detector. A failure will be reported when they are used."""
    with suppress(FewsightError):
        import_engine(device)
        import numpy as np

        from core.classifier import Classifier
        from core.encoders.saliency import shared_detector

        encoder = Classifier(device=device).encoder
        shared_detector(encoder.device).detect(np.zeros((8, 8, 3), np.uint8))
    gc.freeze()  # or each full collection walks torch's objects, and stalls a click for 0.3 s
