import numpy as np
import pytest
import tifffile

from core import FewShotClassifier
from core.errors import InputError
from core.interruption import Interrupted, interruptible
from core.projects import edits
from core.projects.importing import Import
from core.projects.results import ProjectResults
from core.projects.store import Project
from tests.data.scans import head
from tests.projects.making import add, answers, class_id, entries, state, through_a_file
from tests.volumes.stacks import series, stack, taught_slices, volume


@pytest.fixture
def empty(tmp_path):
    return Project.create(tmp_path / "volumes")


@pytest.fixture
def taught(empty, tmp_path):
    add(empty, *taught_slices(tmp_path / "slices"))
    return empty


def only_image(project):
    (image,) = project.contents.images.values()
    return image


def test_it_answers_as_python_does_also_for_stacks_with_one_working_copy(taught, tmp_path):
    scans = [stack(tmp_path / "spot.tif", volume()), stack(tmp_path / "clear.tif", volume(()))]
    add(taught, scans)
    steps = list(ProjectResults(taught).catch_up())
    assert any(step.total == 30 for step in steps)
    found = list(answers(through_a_file(taught, tmp_path / "copy")).values())
    assert [answer.outcome for answer in found] == ["spot", "clear"]
    python = FewShotClassifier().fit(*taught_slices(tmp_path / "slices")).classify(scans)
    for ours, theirs in zip(found, python, strict=True):
        assert ours.slices == theirs.slices
        assert ours.confidence == pytest.approx(theirs.confidence)


def test_a_series_is_one_query_but_separate_examples(empty, tmp_path):
    files = series(tmp_path / "series", volume(depth=5), Manufacturer="Acme")
    (query,) = add(empty, files)
    contents = empty.contents
    third = empty.sample(contents, contents.mark(query).but(slice=2))
    assert np.array_equal(third.frames[0, ..., 0], volume()[2]) and only_image(empty).file.device
    assert add(empty, files) == [] and len(add(empty, files, "aabbb")) == 5


def test_a_volumes_label_is_only_an_answer_and_its_slices_teach(taught, tmp_path):
    (query,) = add(taught, [stack(tmp_path / "scan.tif", volume())])
    spot, clear, basis = class_id(taught, "spot"), class_id(taught, "clear"), taught.contents.basis
    edits.set_label(taught, [query], spot)
    assert taught.contents.basis == basis and not taught.contents.tests
    before = state(taught)
    edits.add_slice(taught, query, 14, clear)
    taught.undo()
    assert state(taught) == before
    for chosen in (clear, spot):
        edits.add_slice(taught, query, 14, chosen)
    with pytest.raises(InputError, match="no slice 31"):
        edits.add_slice(taught, query, 30, spot)
    edits.clear(taught, "query")
    contents = taught.contents
    assert [(contents.name_of(m), contents.label_of(m)) for m in contents.examples[10:]] == [
        ("scan.tif, slice 15", "spot")
    ]
    assert ProjectResults(taught).fit_now().classifier.fitted.judges_slices


def test_where_stacks_are_taught_whole_a_labelled_one_teaches(empty, tmp_path):
    scans = [stack(tmp_path / f"{n}.tif", volume([n], 3)) for n in range(3)]
    add(empty, scans[:2], "ab")
    edits.set_label(empty, add(empty, scans[2:]), class_id(empty, "a"))
    assert len(empty.contents.examples) == 3


def test_a_stack_kept_without_slices_gains_them_when_added_again(empty, tmp_path):
    scan = stack(tmp_path / "scan.tif", volume(depth=4))
    add(empty, [scan])
    with empty.editing("forget the slices") as draft:
        draft.put(only_image(empty).but(slices=()))
    assert add(empty, [scan]) == [] and len(only_image(empty).slices) == 4


def test_an_import_asks_about_pages_once(empty, tmp_path):
    tifffile.imwrite(path := tmp_path / "cell.tif", volume([0], 2), metadata=None)
    queries, before = [(entry, "query") for entry in entries([path])], state(empty)
    with Import(empty, queries) as adding:
        list(adding.read())
        adding.choose(pages="channels")
        with pytest.raises(Interrupted), interruptible(lambda: True):
            list(adding.read())
        list(adding.read())
        assert adding.questions == {"pages": 1}
        assert np.array_equal(adding.previews("pages", 3)[0][..., 1], volume([0], 2)[1])
        adding.commit()
    assert (only_image(empty).frames, len(only_image(empty).channels)) == (1, 2)
    with Import(empty, queries) as again:
        list(again.read())
        assert not again.questions and again.commit().already_there == 1
    empty.undo()
    assert state(empty) == before


def test_a_window_is_previewed_and_kept(empty, tmp_path):
    files = series(tmp_path / "ct", np.stack([head()] * 3), Modality="CT")
    with Import(empty, [(entry, "query") for entry in entries(files)]) as adding:
        brain = {}
        for window in ("", "brain"):
            list(adding.read())
            adding.choose(window=window)
            list(adding.read())
            brain[window] = int(adding.previews("window", 1)[0][32, 20, 0])
        assert adding.questions == {"window": 3}
        adding.commit()
    assert abs(brain["brain"] - 128) <= 2 < abs(brain[""] - 128)
    assert empty.contents.settings.window == "brain"
