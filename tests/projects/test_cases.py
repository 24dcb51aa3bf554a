"""The test figure counts no image whose patient or picture was taught."""

from core import read_image
from core.data.entry import Entry
from core.data.sample import shrink
from core.progress import finish
from core.projects import edits
from core.projects.importing import add_files
from core.projects.results import ProjectResults
from core.projects.store import Project
from tests.pictures import TEXTURES, dicom, noise, save
from tests.projects.making import add, through_a_file

PATTERN = r"^(C\d+)_"


def counted(project):
    results = ProjectResults(project)
    check, marks = finish(results.test(project.contents, results.fit_now()))
    return [project.contents.name_of(m) for m, t in zip(marks, check.tested, strict=True) if t]


def test_a_patient_from_a_table_meets_the_same_one_in_a_name(project, files, tmp_path):
    add_files(project, [Entry("x.png", files[4], "a", patient="c101")], "example")
    tests = [Entry("C101_t.png", files[5], "a"), Entry("C102_t.png", files[6], "b")]
    add_files(project, tests, "test")
    assert counted(project) == ["C101_t.png", "C102_t.png"]
    edits.change_settings(project, patient_pattern=PATTERN)
    assert counted(project) == counted(through_a_file(project, tmp_path / "b")) == ["C102_t.png"]


def test_a_pattern_joins_dicom_patients_and_never_replaces_them(project, tmp_path):
    patients = {"C1_taught": "P1", "C2_same header": "P1", "C2_same name": "P2", "C3_new": "P3"}
    taught, *tests = (
        dicom(tmp_path / name, noise(20 + n)[..., 0], PatientID=patient)
        for n, (name, patient) in enumerate(patients.items())
    )
    add(project, [taught], "a")
    add(project, tests, "aab", "test")
    assert counted(project) == ["C2_same name", "C3_new"]
    edits.change_settings(project, patient_pattern=PATTERN)
    assert counted(project) == ["C3_new"]


def test_a_query_that_links_two_examples_makes_them_one_case(project, files):
    examples = [Entry(f"x{n}", files[n], "a", patient=f"C{n}") for n in (4, 5)]
    add_files(project, examples, "example")
    edits.change_settings(project, patient_pattern=PATTERN)
    results = ProjectResults(project)
    assert len(set(results.fit_now().classifier.self_check().cases)) == 6
    add_files(project, [Entry("C4_q", files[6], patient="C5")], "query")
    assert len(set(results.fit_now().classifier.self_check().cases)) == 5


def test_a_resized_copy_of_an_example_is_no_test(tmp_path):
    project = Project.create(tmp_path / "project")
    edits.change_settings(project, model="residual")
    bricks, grass = (sorted((TEXTURES / name).iterdir()) for name in ("brick", "grass"))
    add(project, [bricks[0], grass[0]], "ab")
    copy = save(shrink(read_image(bricks[0]), 120), tmp_path / "copy", format="JPEG", quality=70)
    add(project, [copy, bricks[1], grass[1]], "aab", "test")
    assert counted(project) == [bricks[1].name, grass[1].name]


def test_the_same_file_in_a_second_class_is_pointed_out(project, files):
    add(project, files[:1], "b")
    assert ProjectResults(project).fit_now().classifier.self_check().conflicts == ((0, 4),)
