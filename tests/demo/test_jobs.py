import threading
import time

from core.interruption import check_interruption
from core.progress import Step
from demo.work.jobs import Job, through_pauses
from tests.demo.desk import until


def started(work, **options):
    job = Job("Working", work, lambda: None, **options)
    job.start()
    return job


def test_a_new_job_is_done_while_many_long_ones_run_and_one_is_stuck():
    release = threading.Event()

    def endless(job):
        while not release.wait(0.01):
            yield Step("Going")

    def stuck(job):
        yield Step("Stuck")
        release.wait()

    others = [started(stuck), *(started(endless) for _ in range(6))]
    until(lambda: all(job.step.stage != "Working" for job in others))
    quick = started(lambda job: (Step("Quick") for _ in range(3)))
    until(lambda: quick.ended)
    assert all(job.running for job in others)
    release.set()


def test_a_pause_reaches_inside_a_step_which_is_then_done_again():
    attempts, inside, cut_short = [], threading.Event(), threading.Event()

    def slow_file():
        attempts.append(len(attempts))
        inside.set()
        try:
            while len(attempts) == 1:
                check_interruption()
        finally:
            cut_short.set()
        yield Step("Read")

    job = started(lambda _: through_pauses(slow_file), resumable=True)
    inside.wait()
    job.stop()
    cut_short.wait()
    time.sleep(0.1)
    assert attempts == [0] and not job.ended and job.step.stage == "Working"
    job.resume()
    until(lambda: job.ended)
    assert attempts == [0, 1] and job.step.stage == "Read"
