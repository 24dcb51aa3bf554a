from core.data.names import class_meant
from core.data.repeats import DistinctNames


def test_no_name_is_given_twice_even_one_that_looks_numbered():
    names = ["a", "a (2)", "a", "A", "a", "a (2)"]
    assert list(map(DistinctNames(), names)) == ["a", "a (2)", "a (3)", "A", "a (4)", "a (2) (2)"]


def test_files_are_numbered_before_their_ending_whatever_their_case():
    distinct = DistinctNames(ignore_case=True)
    assert [distinct(stem, ".nii.gz") for stem in "aA"] == ["a.nii.gz", "A (2).nii.gz"]


def test_a_class_is_known_by_any_spelling_and_its_own_comes_first():
    classes = (0, "Ring", "ring", "red cell")
    said = ["0", "Ring", "ring", "RedCell", "other"]
    assert [class_meant(name, classes) for name in said] == [0, "Ring", "ring", "red cell", "other"]
