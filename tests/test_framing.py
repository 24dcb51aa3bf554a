from dataclasses import replace

import numpy as np
import pytest

from core import FewShotClassifier, Region, read_image, read_sample
from core.assets import ASSETS
from tests.pictures import CAT

TIGHT = Region((0.2, 0.2, 0.8, 0.8))


def boxed(image, region=TIGHT):
    return replace(read_sample(image), region=region)


def test_a_box_round_the_cell_keeps_every_answer(classifier, cells):
    _, _, queries, truth = cells
    crops = classifier.classify([read_image(query)[38:154, 38:154] for query in queries])
    assert sum(answer.unfamiliar for answer in crops) > len(queries) / 2
    assert [answer.outcome for answer in classifier.classify(map(boxed, queries))] == truth


def test_the_explanation_is_of_the_view_that_gave_the_answer(classifier, cells):
    sample = boxed(cells[2][5], Region((0.3, 0.3, 0.7, 0.7)))
    why, answer = classifier.explain(sample), classifier.classify([sample])[0]
    assert why.seen.region.box[0] < 0.3
    assert why.probability == pytest.approx(answer.confidence, abs=1e-5)


def test_a_box_does_not_make_a_stranger_familiar(classifier):
    assert classifier.classify([boxed(CAT)])[0].unfamiliar


def test_widening_stops_at_the_box_for_all_images(cells):
    general = (0.05, 0.1, 0.95, 0.9)
    classifier = FewShotClassifier(region=Region(general)).fit(*cells[:2])
    seen = np.array(
        classifier.explain(boxed(cells[2][5], Region((0.3, 0.3, 0.7, 0.7)))).seen.region.box
    )
    assert (
        (general[:2] <= seen[:2]).all()
        and (seen[:2] < 0.3).all()
        and (seen[2:] <= general[2:]).all()
    )


def test_a_box_on_the_background_does_not_borrow_the_subjects_answer(classifier, cells):
    corners = [boxed(query, Region((0, 0, 0.15, 0.15))) for query in cells[2]]
    assert {answer.outcome for answer in classifier.classify(corners)} == {"Unlike your examples"}


def test_a_mark_that_a_box_leaves_out_is_not_taken_back():
    examples = sorted(ASSETS.glob("examples/shortcut/*/*"))
    classifier = FewShotClassifier().fit(examples, [file.parent.name for file in examples])
    for file in ASSETS.glob("examples/shortcut-new/blue-*"):
        sample = boxed(file, Region((0.25, 0.25, 0.8, 0.8)))
        assert classifier.predict([file]) == ["red"]
        assert min(classifier.heatmaps(sample).seen.region.box[:2]) > 0.2
        assert classifier.classify([sample])[0].outcome in ("blue", "Unsure")
