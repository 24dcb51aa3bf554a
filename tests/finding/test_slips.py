"""Marks that could make a finder lose nearly everything."""

from core import ObjectFinder
from tests.finding.smears import BLUE, RED, f1, first, smear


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
