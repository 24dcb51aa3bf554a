import time
from types import SimpleNamespace

from core.projects.analysis import Step
from demo import conversation
from demo.tabs.common import Content


def test_progress_moves_when_every_slow_batch_ends_with_a_redrawn_board(monkeypatch):
    def slow_batches(visit, message):
        for done in (1, 2, 3):
            time.sleep(0.3)
            yield Content("results", str(done))
            yield Step("Classifying", done, 3)

    monkeypatch.setattr(conversation, "_sections", slow_batches)
    monkeypatch.setattr(conversation, "html", lambda _, slot, step: Content(slot, repr(step)))
    shown = [batch.get("status") for batch in conversation.respond(SimpleNamespace(sent={}), {})]
    assert {repr(Step("Classifying", done, 3)) for done in (1, 2)} <= set(shown)


def test_a_superseded_answer_ends_with_nothing_for_gradio_to_repeat(monkeypatch):
    monkeypatch.setattr(conversation, "_sections", lambda *_: iter([Step("Loading"), None]))
    monkeypatch.setattr(conversation, "html", lambda _, slot, step: Content(slot, step.stage))
    assert list(conversation.respond(SimpleNamespace(sent={}), {})) == [{"status": "Loading"}, {}]
