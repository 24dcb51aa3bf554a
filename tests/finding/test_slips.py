"""Marks that could make a finder lose nearly everything."""

import numpy as np

from core import FewShotClassifier, ObjectFinder
from core.finding.field import Field
from tests.finding.smears import BLUE, RED, drawn, f1, first, smear


def test_a_real_object_removed_by_mistake_takes_few_others_with_it():
    (pixels, marks), (other, truth) = smear(0), smear(1)
    finder = ObjectFinder().fit([pixels, other], [first(marks), [(truth[0][0], None)]])
    assert f1(finder.find(smear(2)[0]), smear(2)[1]) > 0.85


def test_a_rare_striking_class_does_not_hide_the_common_one():
    kinds = (("red", RED, 40, 22), ("blue", BLUE, 40, 2))
    fields = [smear(seed, kinds) for seed in range(4)]
    marks = [[mark for mark in own if mark[1] == "blue"] for _, own in fields[:3]]
    marks[0] += fields[0][1][:3]
    finder = ObjectFinder().fit([pixels for pixels, _ in fields[:3]], marks)
    assert f1(finder.find(fields[3][0]), fields[3][1]) > 0.9


def test_a_cell_that_looks_like_an_example_is_not_taken_for_its_copy():
    pixels = np.tile(drawn([((40, 40), 20, RED)], (80, 80)), (1, 3, 1))
    first, second = (Field.read(pixels).window((x, 20, x + 40, 60)) for x in (20, 100))
    answers = FewShotClassifier().fit([first], ["red"]).classify([first, second])
    assert [answer.is_example for answer in answers] == [True, False]
