"""Each thing that docs/lesson.md says will be seen, by its minute."""

import re

import cv2
import pytest

from core import read_image
from core.assets import ASSETS

PLATE, PARASITE, PEN_MARK = "[data-pointable]", (0.53, 0.41), (0.15, 0.15)


def percentages(text):
    return [int(number) for number in re.findall(r"(\d+)%", text)]


def ring(user, tab="explain"):
    return [
        share / 100
        for share in map(
            float, re.findall(r"[\d.]+", user.page.get_attribute(f"#{tab} .ring", "style"))
        )
    ]


def brightest(user):
    """For each example in Layers, its class and how strongly its brightest spot is lit."""
    user.page.wait_for_selector("#layers[data-lit]")
    user.page.wait_for_function(
        """() => [...document.querySelectorAll("#layers canvas")].every(
            (c) => c.getContext("2d").getImageData(0, 0, 256, 256).data.some(Boolean))"""
    )
    return user.page.locator("#layers .matches figure").evaluate_all(
        """all => all.map((figure) => {
            const pen = figure.querySelector("canvas").getContext("2d");
            const { data } = pen.getImageData(0, 0, 256, 256);
            const glow = data.filter((_, n) => n % 4 === 3 && data[n - 3] > 200);
            return [figure.innerText.trim(), glow.reduce((a, b) => Math.max(a, b), 0)];
        })"""
    )


def is_right(row):
    return row["file"].startswith(row["outcome"] + "-")


def test_minutes_0_to_4(user):
    user.click("[data-key=sets] >> text=Synthetic blood cells")
    wrong = [(row["file"], row["outcome"]) for row in user.results() if not is_right(row)]
    assert wrong == [("cat.jpg", "Unlike your examples")]

    user.click(".tile:has-text('parasite')")
    user.click("#viewer button:text-is('Explain')")
    assert ring(user) == pytest.approx(PARASITE, abs=0.08)
    assert percentages(user.text("#evidence"))[0] > 70
    names = user.page.locator("#explain .spots .name").all_inner_texts()
    likeness = percentages(user.text("#explain .spots"))
    assert names == ["parasite", "parasite", "healthy"] and likeness[1] > likeness[2] + 20
    user.click("button:text-is('Foreground')")
    cut = cv2.resize(
        read_image(user.download("Save PNG")), (192, 192), interpolation=cv2.INTER_NEAREST
    )
    whole = read_image(ASSETS / "examples" / "cells" / "parasite" / "parasite-12.jpg")
    _, pieces = cv2.connectedComponents((whole[..., 1] < 175).astype("u1"))
    assert (cut[..., 0] != cut[..., 1])[pieces == pieces[120, 100]].mean() > 0.98
    user.click("button:text-is('Heatmap')")

    user.click("text=Run the blur test")
    assert user.text("#blur-verdict").startswith("Yes")

    user.click("text=Paint out")
    user.drag(PLATE, (0.46, 0.39), (0.58, 0.39), (0.58, 0.45), (0.46, 0.45))
    assert percentages(user.text("#painted").partition("healthy")[2])[1] > 80

    user.tab("Layers")
    user.drag("[data-subject]", (0.48, 0.42))
    for key, name in (("Home", "Block 1"), ("End", "Block 10")):
        user.page.focus("#depth")
        user.press(key)
        assert user.text("#layer h2") == name
    user.reload()
    lit = brightest(user)
    others = [level for name, level in lit if name != "parasite"]
    assert dict(lit)["parasite"] > 20 + max(others)


def test_minute_5_and_a_lassoed_group(user):
    assert "granules" not in user.text("[data-key=sets]")
    user.menu("Demo sets", "Faint granules")
    user.tab("Layers")
    summary = user.page.get_attribute("#ideas .chart", "aria-label")
    last, middle, foreground = percentages(summary)[::3]
    assert last < 75 and middle > last + 10 and foreground > middle
    assert "clearly help" in user.text("#ideas-verdict")

    user.page.wait_for_selector("#image_map image")
    assert user.count("#image_map image") == 60
    user.drag("#image_map .nsewdrag", (0.005, 0.01), (0.995, 0.01), (0.995, 0.99), (0.005, 0.99))
    assert "12 selected" in user.text("#picked")
    user.pick("text=Label or move to", "red")
    user.tab("Classify")
    assert {row["outcome"] for row in user.results()} == {"red"}
    assert user.page.locator(".class-top .muted").all_inner_texts() == ["16", "28", "16"]


def test_minutes_7_to_9(user):
    user.menu("Demo sets", "Too good to be true")
    assert "All 10 held-out images were right" in user.text("#results")
    rows = user.results()
    assert {row["outcome"] for row in rows} == {"Unsure"} and len(rows) == 10
    assert not any(row["file"].startswith(row["label"]) for row in rows)

    user.tab("Explain")
    assert ring(user) == pytest.approx(PEN_MARK, abs=0.1)
    assert user.page.locator("#explain .spots .name").all_inner_texts() == ["red", "red", "blue"]

    user.drag(PLATE, (0.25, 0.25), (0.8, 0.8))
    user.click("text=Use this box for all images")
    user.tab("Classify")
    assert all(map(is_right, user.results()))
