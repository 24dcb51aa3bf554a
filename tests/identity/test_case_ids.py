import hashlib
import threading

import pytest

from core import FewsightError
from core.identity import case_ids as module
from core.identity.case_ids import case_ids, id_in_name
from core.identity.cases import join


def test_evidence_only_joins():
    assert join([{"p"}, {"q"}, set(), {"p", "q"}, set(), {"r"}], [(5, 4)]) == [0, 0, 2, 0, 4, 4]


def test_one_id_in_several_spellings_and_gaps_that_are_no_id():
    assert case_ids(7) == case_ids(7.0) == case_ids(" 7 ") != case_ids(lesion=7)
    assert not any(map(case_ids, [None, float("nan"), "", "N/A", "Anonymous"]))


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("benign_cases/C101_a.png", "^([^_]+)_", "C101"),
        ("benign_cases/a.png", "^([^_]+)_", None),
        ("benign/P7/a.png", r"P\d+", "P7"),
        ("benign/anna/a.png", "^[^/]+/([^/]+)/", "anna"),
    ],
)
def test_a_class_folder_is_not_taken_for_a_patient(name, pattern, expected):
    assert id_in_name(name, pattern) == expected


@pytest.fixture
def busy_threads():
    """Hashing releases the interpreter's lock, as torch does."""
    done, block = threading.Event(), bytes(2**24)

    def work():
        while not done.is_set():
            hashlib.sha256(block)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    yield
    done.set()
    for thread in threads:
        thread.join()


def test_other_threads_work_does_not_time_a_pattern_out(busy_threads, monkeypatch):
    monkeypatch.setattr(module, "_PATTERN_SECONDS", 0.01)
    assert all(id_in_name(f"C{n}_busy.png", r"^(C\d+)_") == f"C{n}" for n in range(20_000))


def test_a_timeout_that_this_thread_did_not_earn_is_tried_again():
    class Starved:
        timeouts = 3

        def search(self, text, **_):
            self.timeouts -= 1
            if self.timeouts >= 0:
                raise TimeoutError
            return text

    assert module._search(Starved(), "found") == "found"


def test_a_catastrophic_pattern_is_refused(busy_threads):
    with pytest.raises(FewsightError, match="timed out"):
        id_in_name("a" * 80 + "!.png", r"^(a|aa)+\1$")
