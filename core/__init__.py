"""Fewsight: classify images from a few examples, and say when not to believe the answer."""

import gc
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from core.errors import FewsightError

if TYPE_CHECKING:
    from core.assess.self_check import SelfCheck
    from core.collections.collection import open_collection
    from core.data.reading import read_image, read_sample
    from core.data.sample import Region, Sample
    from core.estimator import FewShotClassifier, load_classifier, open_project
    from core.explain.explanation import Explanation
    from core.finding.finder import Found, ObjectFinder
    from core.prediction import Prediction
    from core.surveying.survey import Survey

# Both libraries read these when they are imported, and report to their makers otherwise.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

# Imported on first use: torch takes seconds to load, and `fewsight --help` needs none of it.
_HOMES = {
    "Explanation": "explain.explanation",
    "FewShotClassifier": "estimator",
    "Found": "finding.finder",
    "ObjectFinder": "finding.finder",
    "Prediction": "prediction",
    "Region": "data.sample",
    "Sample": "data.sample",
    "SelfCheck": "assess.self_check",
    "Survey": "surveying.survey",
    "load_classifier": "estimator",
    "open_collection": "collections.collection",
    "open_project": "estimator",
    "read_image": "data.reading",
    "read_sample": "data.reading",
}

__all__ = [
    "Explanation",
    "FewShotClassifier",
    "FewsightError",
    "Found",
    "ObjectFinder",
    "Prediction",
    "Region",
    "Sample",
    "SelfCheck",
    "Survey",
    "load_classifier",
    "open_collection",
    "open_project",
    "read_image",
    "read_sample",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    collecting = gc.isenabled()
    gc.disable()  # collecting in the middle of torch's import only slows it, by a third
    try:
        return getattr(import_module(f"core.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()
