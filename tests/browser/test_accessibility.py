import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.collections.layouts import make
from tests.serving import Visitor


def serious(page):
    found = Axe().run(page).response["violations"]
    return [
        (rule["id"], node["html"][:120], node["failureSummary"][:250])
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"][:3]
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_screen_has_a_serious_fault(browser, server, tmp_path, scheme):
    user = Visitor(browser, server.url, color_scheme=scheme, reduced_motion="reduce")
    user.ready()
    split = make(tmp_path, [f"{s}/{c}/1.png" for s in ("train", "test") for c in "ab"])
    steps = [
        lambda: user.page.click("summary:has-text('Project')"),
        lambda: user.page.keyboard.press("Escape"),
        lambda: user.click("[data-key=sets] >> text=Synthetic ultrasound"),
        lambda: user.click(".tile"),
        lambda: (user.press("Escape"), user.click("#results .tick")),
        lambda: user.page.click("text=Label or move"),
        lambda: (user.page.keyboard.press("Escape"), user.click("text=Review doubtful")),
        lambda: user.tab("Explain"),
        lambda: (user.tab("Layers"), user.page.wait_for_selector("#image_map .point")),
        lambda: (user.tab("Check"), user.page.wait_for_selector("#roc .point")),
        lambda: user.upload("#collection", split, folder=True),
    ]
    faults = []
    for step in steps:
        step()
        faults += serious(user.page)
    assert not faults
    user.page.context.close()
