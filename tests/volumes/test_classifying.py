from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from core import FewShotClassifier, Region, load_classifier, read_sample
from core.data.entry import Entry, with_series_joined
from core.errors import UnreadableError
from tests.volumes.stacks import series, stack, taught_slices, volume


@pytest.fixture(scope="module")
def slicewise(tmp_path_factory):
    return FewShotClassifier().fit(*taught_slices(tmp_path_factory.mktemp("slices")))


def test_a_stack_an_array_and_a_series_get_one_answer(slicewise, tmp_path):
    series(tmp_path / "series", volume())
    sources = [stack(tmp_path / "a.tif", volume()), read_sample(volume(), pages="slices")]
    first, *others = slicewise.classify([*sources, tmp_path / "series"])
    assert (first.outcome, first.slices, first.frames) == ("spot", (14, 15, 16), 30)
    assert others == [first, first]
    assert first.slice_probabilities[13] == slicewise.classify(volume()[13])[0].probabilities


def test_the_classifiers_pages_hold_for_arrays_too(slicewise):
    told = deepcopy(slicewise).set_params(pages="slices")
    assert told.classify([volume()]) == slicewise.classify([read_sample(volume(), pages="slices")])


def test_a_clear_stack_with_empty_ends_is_clear(slicewise, tmp_path):
    pixels = np.pad(volume(spots=(), depth=8), [(12, 12), (0, 0), (0, 0)])
    (answer,) = slicewise.classify(stack(tmp_path / "a.tif", pixels))
    assert (answer.outcome, answer.slices) == ("clear", ())


def test_clips_and_stacks_taught_as_wholes_are_judged_whole(slicewise, tmp_path):
    (clip,) = slicewise.classify(stack(tmp_path / "clip.tif", volume(), "TYX"))
    assert clip.frames == 30 and not clip.slice_probabilities
    wholes = [stack(tmp_path / f"{n}.tif", volume(range(3 * n), 3)) for n in (0, 1)]
    FewShotClassifier().fit(wholes, ["clear", "spot"]).save(tmp_path / "wholes")
    slicewise.save(tmp_path / "slices")
    assert not load_classifier(tmp_path / "wholes").classify(wholes)[1].slice_probabilities
    assert len(load_classifier(tmp_path / "slices").classify(wholes)[1].slice_probabilities) == 3


def test_the_explanation_and_the_test_follow_the_answer(slicewise, tmp_path):
    scan = stack(tmp_path / "a.tif", volume())
    maps, telling = slicewise.heatmaps(scan), slicewise.classify(scan)[0].telling_slice
    assert maps.target == "spot" and np.array_equal(maps.image[..., 0], volume()[telling - 1])
    assert slicewise.heatmaps(scan, frame=20).target == "clear"
    clear = stack(tmp_path / "b.tif", volume(())[::-1])
    assert slicewise.self_check([scan, clear], ["spot", "clear"]).accuracy == 1


def test_slices_keep_the_region():
    sample = read_sample(volume(depth=3), pages="slices")
    boxed = replace(sample, region=Region((0, 0, 0.5, 1)))
    assert [own.visible_frames.shape for own in boxed.slices()] == [(1, 64, 32, 3)] * 3


def test_a_saved_classifier_remembers_how_to_read(tmp_path):
    paths = [tmp_path / f"{n}.tif" for n in (0, 1)]
    for n, path in enumerate(paths):
        tifffile.imwrite(path, volume([n], 2), metadata=None)
    FewShotClassifier(pages="channels", window="lung").fit(paths, [0, 1]).save(tmp_path / "saved")
    loaded = load_classifier(tmp_path / "saved")
    assert loaded.window == "lung" and loaded.classify(paths)[0].frames == 1


def test_series_stay_apart_and_take_their_folders_name_if_alone(slicewise, tmp_path):
    files = series(tmp_path / "alone", volume(depth=3), "2.25.1")
    for uid, depth in (("2.25.2", 3), ("2.25.3", 4), ("2.25.4", 2)):
        files += series(tmp_path / "mixed", volume(depth=depth), uid)
    joined = with_series_joined([Entry(f"{f.parent.name}/{f.name}", f) for f in files])
    assert {entry.name: entry.read().frame_count for entry in joined} == {
        "alone": 3,
        "mixed/2.25.2-00.dcm": 3,
        "mixed/2.25.3-00.dcm": 4,
        "mixed/2.25.4-00.dcm": 1,
        "mixed/2.25.4-01.dcm": 1,
    }
    with pytest.raises(UnreadableError, match="2 DICOM series"):
        slicewise.classify(tmp_path / "mixed")


def test_a_damaged_slice_refuses_its_series_and_no_other_image(slicewise, tmp_path):
    file = series(tmp_path / "series", volume())[0]
    file.write_bytes(file.read_bytes()[:-2000])
    refused, still = slicewise.stream([tmp_path / "series", volume()[0]])
    assert isinstance(refused, UnreadableError) and "its slice" in refused.cause
    assert still.outcome == "clear"


@pytest.mark.parametrize("kept", [150, 450])
def test_a_slice_whose_header_is_damaged_is_not_passed_over(slicewise, tmp_path, kept):
    file = series(tmp_path / "series", volume())[3]
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(UnreadableError, match=f"header of {file.name} is damaged"):
        slicewise.classify(tmp_path / "series")
