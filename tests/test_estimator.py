"""FewShotClassifier among scikit-learn's tools, and in the manual's programs."""

import copy
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from core import FewShotClassifier, FewsightError, Region, read_image
from core.encoders.cache import MemoryStore
from core.encoders.residual_encoder import ResidualEncoder
from tests.pictures import CAT, noise, save

ROOT = Path(__file__).parents[1]
FOLDS = StratifiedGroupKFold(2)


def test_a_clone_has_the_settings_and_nothing_else(classifier):
    settings = {"model": "not loaded yet", "head": "prototypes", "region": Region(threshold=0.5)}
    assert settings.items() <= clone(FewShotClassifier(**settings)).get_params().items()
    assert is_classifier(classifier)
    check_is_fitted(classifier)
    for use in (check_is_fitted, lambda unfitted: unfitted.predict([CAT])):
        with pytest.raises(NotFittedError):
            use(clone(classifier))


def test_score_is_plain_accuracy(classifier, cells):
    queries, truth = cells[2][:4], [*cells[3][:3], "sickle"]
    assert classifier.score(queries, truth) == 0.75
    assert classifier.score(queries, np.array(truth), sample_weight=[1, 1, 1, 3]) == 0.5


def test_transform_gives_the_space_of_the_neighbours(classifier, cells):
    query, examples = classifier.transform(cells[2][:1])[0], classifier.transform(cells[0])
    for neighbour in classifier.classify(cells[2][:1])[0].neighbours:
        assert query @ examples[neighbour.index] == pytest.approx(neighbour.similarity, abs=1e-3)


def test_cross_validation_with_groups_is_the_loop_written_out(cells):
    files, labels, groups = np.array(cells[0]), np.array(cells[1]), [0, 1, 2, 3] * 3
    labels[0], expected, shares = "sickle", [], np.zeros((12, 3))
    for taught, held in FOLDS.split(files, labels, groups):
        one = FewShotClassifier().fit(files[taught], labels[taught])
        expected.append(np.mean(one.predict(files[held]) == labels[held]))
        shares[held] = one.predict_proba(files[held])
    options = {"X": cells[0], "y": labels, "groups": groups, "cv": FOLDS}
    scores = cross_val_score(FewShotClassifier(), **options, params={"groups": groups})
    assert scores.tolist() == expected and min(scores) < 1
    found = cross_val_predict(FewShotClassifier(), **options, method="predict_proba")
    assert found == pytest.approx(shares, abs=1e-5)


@pytest.mark.parametrize(
    ("scoring", "names"),
    [
        ("roc_auc", ["well", "ill"]),
        ("roc_auc", [0, 1]),
        ("roc_auc", [True, False]),
        ("average_precision", [1, 0]),
        ("f1", [0, 1]),
        ("roc_auc_ovr", ["c", "a", "b"]),
        ("balanced_accuracy", ["c", "a", "b"]),
    ],
)
def test_scorers_find_the_right_column(cells, scoring, names):
    labels = [name for name in names for _ in range(4)]
    options = {"groups": [0, 1, 2, 3] * len(names), "cv": FOLDS, "error_score": "raise"}
    files = cells[0][-len(labels) :]
    assert (
        cross_val_score(FewShotClassifier(), files, labels, scoring=scoring, **options).min() > 0.8
    )


def test_a_grid_search_encodes_each_image_once(monkeypatch):
    clips, describe = [], ResidualEncoder.describe
    monkeypatch.setattr(
        ResidualEncoder,
        "describe",
        lambda self, batch: clips.extend(batch) or describe(self, batch),
    )
    images = np.stack([noise(n) // (1 + 3 * (n % 2)) for n in range(8)])
    grid = {"head": ["ridge", "prototypes"], "feature": ["block2", "distant"]}
    classifier = FewShotClassifier("residual", store=MemoryStore())
    search = GridSearchCV(classifier, grid, cv=2, error_score="raise").fit(images, [0, 1] * 4)
    assert search.best_score_ == 1 and search.predict(images[:2]) == [0, 1] and len(clips) == 8


def test_it_can_end_a_pipeline_or_feed_one(classifier, cells):
    examples, labels, queries, truth = cells
    reading = FunctionTransformer(lambda files: [read_image(file) for file in files])
    last = make_pipeline(reading, FewShotClassifier()).fit(examples, labels)
    assert last.predict_proba(queries) == pytest.approx(classifier.predict_proba(queries))
    first = make_pipeline(FewShotClassifier(), KNeighborsClassifier(1)).fit(examples, labels)
    assert first.score(queries, truth) > 0.9


def test_a_pickle_holds_neither_network_nor_files(classifier, cells):
    pickled = pickle.dumps(classifier)
    twin = pickle.loads(pickled)
    assert twin.classify(cells[2]) == classifier.classify(cells[2])
    assert twin.self_check().verdict == classifier.self_check().verdict
    assert len(pickled) < 10**6 and cells[0][0].name.encode() not in pickled
    with pytest.raises(FewsightError, match="needs the examples"):
        twin.domain_distance()


def test_a_deep_copy_is_independent(classifier, cells):
    twin, before = copy.deepcopy(classifier), classifier.classify(cells[2])
    assert twin.classify(cells[2]) == before
    twin.set_params(head="prototypes").fit(cells[0][:8], [0] * 4 + [1] * 4)
    assert classifier.classify(cells[2]) == before and classifier.head is None


INFERENCE = """
import pickle, sys, torch
with torch.inference_mode():
    from core import FewShotClassifier, load_classifier
    from tests.pictures import CAT, noise
    for model, head in [("default", None), ("residual", None), ("three-stream", "knowledge")]:
        classifier = FewShotClassifier(model, head=head).fit([noise(0), noise(1)], "a b".split())
        classifier.save(sys.argv[1])
        why = classifier.explain(CAT)
        for twin in (load_classifier(sys.argv[1]), pickle.loads(pickle.dumps(classifier))):
            assert why.cam.any() and (twin.heatmaps(CAT).cam == why.cam).all()
"""


def test_everything_works_inside_inference_mode(tmp_path):
    """In a process of its own, so that the weights too are loaded in that mode."""
    subprocess.run([sys.executable, "-c", INFERENCE, tmp_path / "saved"], check=True, cwd=ROOT)


def programs(page, section=""):
    text = (ROOT / page).read_text("utf-8")
    text = text.split(f"\n## {section}\n")[1].split("\n## ")[0] if section else text
    found = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert found
    return found


def test_the_readmes_program_runs_as_printed(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"images": cells[0], "labels": cells[1], "new_images": cells[2]}
    for program in programs("README.md"):
        exec(program, names)
    assert [prediction.label for prediction in names["predictions"]] == cells[3]


def test_the_references_programs_run_as_printed(cells, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = [*cells[0][:2], *cells[0][-2:], cells[2][-1]]
    for name, file in zip(["a1", "a2", "b1", "b2", "new"], files, strict=True):
        save(read_image(file), tmp_path / f"{name}.png")
    names = {"images": cells[0], "labels": cells[1], "groups": [0, 1, 2, 3] * 3}
    for program in programs("docs/reference.md", "Python"):
        exec(program, names)
    answer, verdict, *_ = capsys.readouterr().out.splitlines()
    assert answer.startswith("b 0.9") and verdict.startswith("All 4 held-out images were right.")
