import shutil

import pytest

from core import FewShotClassifier
from core.assets import CHECKPOINTS
from core.errors import InputError, ModelError, UnreadableError
from core.progress import finish
from core.projects import edits
from core.projects.results import ProjectResults
from core.projects.saved_classifier import project_for
from tests.projects.making import add, answers, class_id, class_names, through_a_file


@pytest.fixture
def sender(files, tmp_path):
    """Its checkpoint lies where the colleague has nothing."""
    checkpoint = shutil.copy(CHECKPOINTS / "residual.safetensors", tmp_path / "files")
    classifier = FewShotClassifier(checkpoint).fit(files[:4], [0, 0, 1, 1])
    classifier.save(tmp_path / "upload")
    return classifier


@pytest.fixture
def received(sender, tmp_path):
    models = ["default", str(CHECKPOINTS / "residual.safetensors")]
    return project_for(tmp_path / "upload", tmp_path / "received", "Cells.classifier", models)


def test_it_answers_as_the_senders_did_also_after_a_sweep_and_a_file(
    sender, received, files, tmp_path
):
    add(received, files[3:6])
    received.sweep()
    assert (received.contents.settings.name, class_names(received)) == ("Cells", ["0", "1"])
    for project in (received, through_a_file(received, tmp_path / "copy")):
        for found, expected in zip(
            answers(project).values(), sender.classify(files[3:6]), strict=True
        ):
            assert found.probabilities == pytest.approx(expected.probabilities, abs=1e-3)
            assert (found.outcome, found.is_example) == (expected.outcome, expected.is_example)


def test_it_can_be_tested_and_corrected_but_not_taught(received, files):
    (query,) = add(received, files[4:5])
    add(received, [files[0], *files[5:7]], "001", "test")
    edits.set_label(received, [query], class_id(received, "1"))
    results = ProjectResults(received)
    check, _ = finish(results.test(received.contents, results.fit_now()))
    assert check.tested.tolist() == [False, True, True] and not received.contents.examples
    for teach in (
        lambda: add(received, files[7:8], "0"),
        lambda: edits.add_class(received),
        lambda: edits.rename_class(received, class_id(received, "0"), "x"),
        lambda: edits.change_settings(received, head="ridge"),
    ):
        with pytest.raises(InputError, match="can't be taught"):
            teach()


def test_a_model_that_is_not_offered_is_named(sender, tmp_path):
    with pytest.raises(ModelError, match=r"needs the model residual\.safetensors"):
        project_for(tmp_path / "upload", tmp_path / "received", "Cells", ["default"])
    assert not (tmp_path / "received").exists()


def test_a_damaged_classifier_is_named(received):
    (received.pictures.folder / received.contents.settings.classifier).write_bytes(b"")
    with pytest.raises(UnreadableError, match="The saved classifier: its file is damaged"):
        ProjectResults(received).fit_now()
