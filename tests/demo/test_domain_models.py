"""Models that are downloaded when chosen, as the page offers and compares them."""

import pytest

from core.errors import ModelError
from core.registry import MODELS
from demo.commands.serve import serve
from demo.options import ServerOptions
from demo.page.methods_text import _REFERENCES
from demo.page.screen import draw
from demo.page.visit import Place, Visit
from demo.work.workspace import Workspace
from tests.encoders import look_alikes
from tests.encoders.hub import refusing_hub

DOMAIN = ("dinobloom", "rad-dino", "phikon", "midnight")


@pytest.fixture
def hub(tmp_path):
    with refusing_hub(tmp_path / "cache") as hub:
        yield hub


def menu(screen):
    return {option.value: option for option in screen["top"].domain_models}


def test_the_menu_gives_size_and_licence_and_downloads_nothing(hub, desk):
    offered = menu(desk.settled())
    assert tuple(offered) == DOMAIN and not hub.asked
    assert [option.download for option in offered.values()] == ["87 MB", *["346 MB"] * 2, "4.5 GB"]
    assert "non-commercial" in offered["phikon"].about and "has seen" in offered["dinobloom"].about
    assert [name for name, option in offered.items() if option.question] == ["midnight"]
    look_alikes.download(hub.cache, "midnight")
    midnight = menu(desk.settled())["midnight"]
    assert "Downloaded" in midnight.about and not (midnight.download or midnight.question)


def test_a_failed_download_is_explained_and_can_be_undone_or_tried_again(hub, desk):
    desk.do("load_example", value="textures")
    screen = desk.do("configure", name="model", value="phikon")
    assert screen["results"].state == "failed"
    assert "owkin/phikon can't be downloaded" in screen["results"].note
    assert "choose another model" in screen["results"].note
    screen = desk.do("undo", number=screen["top"].undo.number)
    assert (screen["top"].model, screen["results"].state) == ("default", "ready")
    assert desk.do("redo", number=screen["top"].redo.number)["results"].state == "failed"
    look_alikes.download(hub.cache, "phikon")
    assert desk.do("carry_on")["results"].state == "ready"


def test_comparing_takes_the_models_on_disk_and_downloads_none(hub, desk, monkeypatch):
    for slow in ("thorough", "residual", "three-stream"):
        monkeypatch.delitem(MODELS, slow)
    look_alikes.download(hub.cache, "dinobloom")
    desk.do("load_example", value="textures")
    desk.do("show", name="tab", value="check")
    check = desk.do("show", name="compare", value=True)["check"]
    default, dinobloom = check.models.value
    assert (default.model, dinobloom.model) == ("default", "dinobloom")
    assert dinobloom.score.tested == default.score.tested > 0 and "has seen" in dinobloom.caution
    assert check.not_downloaded == DOMAIN[1:] and not hub.asked


def test_a_public_demos_visitor_starts_no_download(hub, desk):
    workspace = Workspace(desk.root / "demo", ServerOptions(public_demo=True), "", "stranger")
    desk.visit = Visit(workspace, desk.transfers, None, Place(tab="tab"))
    desk.do("load_example", value="textures")
    screen = desk.do("configure", name="model", value="midnight")
    assert screen["top"].model == "default" and not menu(screen) and not hub.asked


def test_a_public_demo_fetches_its_own_models_before_it_opens(hub, monkeypatch):
    opened = []
    monkeypatch.setattr("demo.server.launch.run", lambda options, **_: opened.append(options))
    context = type("NoCommand", (), {"invoked_subcommand": None})
    with pytest.raises(ModelError, match="phikon can't be downloaded"):
        serve(context, public_demo=True, model=["phikon"])
    assert not opened
    look_alikes.download(hub.cache, "phikon")
    serve(context, public_demo=True, model=["phikon"])
    assert opened[0].models.keys() & DOMAIN == {"phikon"}


@pytest.mark.parametrize(("demo_set", "said"), [("textures", False), ("smear", True)])
def test_check_says_where_no_shortcut_is_sought(demo_set, said, desk):
    desk.do("load_example", value=demo_set)
    desk.do("show", name="tab", value="check")
    assert ("does not look for a shortcut" in str(draw(desk.visit, {}))) == said


@pytest.mark.parametrize("model", DOMAIN)
def test_a_report_can_cite_each(model):
    network = MODELS[model].method.partition("), ")[0]
    assert any(short in network for short in _REFERENCES)
