"""Controls that do what they say, also twice, in a second tab and by keyboard."""

import shutil

from tests.pictures import CAT, TEXTURES, noise, save


def chips(user):
    texts = user.page.locator("#counts .chip").all_text_contents()
    return [(" ".join(text.split()[:-1]), int(text.split()[-1])) for text in texts]


def places(user, selector):
    return [element.bounding_box() for element in user.page.locator(selector).all()]


def slow_double_click(user, selector):
    """The page is redrawn between the two clicks, as it is with a person's."""
    user.click(selector)
    user.page.mouse.down(click_count=2)
    user.page.mouse.up(click_count=2)
    user.click("#counts .all")


def test_a_double_click_acts_once(taught):
    slow_double_click(taught, "[aria-label='Remove this class']")
    assert taught.classes() == ["grass", "gravel"]
    slow_double_click(taught, ".class-card .remove")
    assert taught.count(".class-card .thumb") == 9
    slow_double_click(taught, "#undo")
    assert taught.count(".class-card .thumb") == 10


def test_enter_twice_removes_one_class(taught):
    taught.page.focus("[aria-label='Remove this class']")
    taught.press("Enter")
    taught.page.keyboard.press("Enter")
    taught.click("#counts .all")
    assert taught.classes() == ["grass", "gravel"]


def test_chips_cover_every_outcome_add_up_and_filter(user, tmp_path):
    files = [save(noise(n), tmp_path / "set" / f"kind {n}" / f"{n}.png") for n in range(15)]
    user.upload("#collection", tmp_path / "set", folder=True)
    user.upload("#query-drop", [*files, CAT])
    (_, everything), *rest = chips(user)
    assert len(rest) > 12 and everything == 16 == sum(count for _, count in rest)
    user.click("#counts >> text=Unlike your examples")
    assert user.page.locator(".tile img").get_attribute("alt") == "cat.jpg"
    user.click("#counts >> text=Unlike your examples")
    assert user.count(".tile") == 16


def test_a_class_called_unsure_is_not_the_outcome(user, tmp_path):
    for number, name in enumerate(("Unsure", "other")):
        user.enter(f".class-name >> nth={number}", name)
        files = [save(noise(5 * number + n), tmp_path / f"{name}{n}.png") for n in range(5)]
        user.upload(f".class-card >> nth={number}", files)
    user.upload("#query-drop", [save(noise(50 + n), tmp_path / f"{n}.png") for n in range(6)])
    user.click(".tile")
    user.click("#viewer .labels button:has-text('Unsure')")
    user.press("Escape")
    assert user.count("#counts [data-key='class:Unsure']") == user.count("#counts .unsure") == 1
    outcomes = [row["outcome"] for row in user.results()]
    assert outcomes[0] == "Unsure (class)" and "Unsure" in outcomes


def test_several_are_labelled_moved_and_removed_as_one_edit_each(taught):
    taught.click("#results .tick >> nth=0")
    taught.click("#results .tick >> nth=2", modifiers=["Shift"])
    taught.reload()
    assert "3 selected" in taught.text("#picked")
    taught.pick("#picked >> text=Label or move", "gravel")
    assert [row["person_label"] for row in taught.results()[:4]] == ["gravel"] * 3 + [""]
    taught.click("#undo")
    for number in (0, 1):
        taught.click(f"#classes .tick >> nth={number}")
    taught.pick("#picked >> text=Label or move", "grass")
    assert taught.count(".class-card >> nth=1 >> .thumb") == 7
    taught.click("#counts >> text=gravel")
    shown = taught.count(".tile")
    taught.click("#results .tick")
    taught.click("text=Select all results shown")
    taught.click("#picked >> text=Remove")
    assert chips(taught)[0] == ("All", 22 - shown) and f"remove {shown} images" in taught.text(
        "#undo"
    )
    taught.click("#undo")
    taught.click("#redo")
    assert chips(taught)[0] == ("All", 22 - shown)


def test_undo_names_what_it_takes_back_in_every_tab(taught):
    other = taught.second_tab()
    stale = other.page.get_attribute("#undo", "data-click")
    taught.enter(".class-name", "wall")
    other.page.wait_for_selector("#undo:has-text('rename “brick” to “wall”')")
    with other.waiting():  # a click that was on its way
        other.page.evaluate("(old) => { undo.dataset.click = old; undo.click(); }", stale)
    assert "changed meanwhile" in other.text("#status") and other.classes()[0] == "wall"
    taught.click("#undo")
    other.page.wait_for_selector("#redo[title*='rename']")
    other.click("#redo")
    assert other.classes()[0] == "wall"


def test_undo_stops_at_the_opening_of_a_file(taught, tmp_path):
    saved = shutil.copy(taught.download("Save as a file", "Project"), tmp_path / "a.fewsight")
    taught.upload("#query-drop", [saved])
    assert taught.page.is_disabled("#undo") and taught.count(".tile") == 22


def test_review_rows_and_buttons_stay_where_they_are(taught):
    taught.click("text=Review doubtful")
    rows, buttons = taught.page.locator(".review .file").all_inner_texts(), ".review .labels button"
    names = [text.split()[-1] for text in taught.page.locator(buttons).all_inner_texts()]
    assert names == ["brick", "grass", "gravel"] * 12
    before = places(taught, buttons)
    taught.click(buttons)
    assert taught.page.locator(".review .file").all_inner_texts() == rows
    assert places(taught, buttons) == before


def test_arrow_keys_choose_a_class_and_only_enter_labels(taught):
    for _ in range(2):
        taught.click("text=+ Add a class")
    taught.click("text=Review doubtful")
    taught.page.focus("text=Other… >> nth=0")
    for key in ("ArrowDown", "ArrowDown", "Enter", "ArrowDown", "ArrowDown", "Escape"):
        taught.page.keyboard.press(key)
    taught.click("#counts .all")
    assert "add a class" in taught.text("#undo")
    taught.page.focus("text=Other… >> nth=0")
    for key in ("Enter", "ArrowDown"):
        taught.page.keyboard.press(key)
    taught.press("Enter")
    assert "✓ grass" in taught.text(".review .says")


def test_clear_takes_reviewed_images_out_of_the_results_and_keeps_their_teaching(taught):
    taught.click(".tile")
    taught.click("#viewer .labels button")
    taught.press("Escape")
    taught.click("text=Clear")
    assert taught.count(".tile") == 0 and taught.count(".class-card .thumb") == 16
    taught.upload("#query-drop", [CAT])
    assert chips(taught) == [("All", 1), ("Unlike your examples", 1)] and len(taught.results()) == 1


def test_removing_a_class_names_its_test_images(taught, tmp_path):
    for kind in ("brick", "grass"):
        shutil.copytree(TEXTURES / kind, tmp_path / "held back" / kind)
    taught.tab("Check")
    taught.upload("#test-drop", tmp_path / "held back", folder=True)
    assert "Not counted: 10 test images" in taught.text("#score")
    taught.tab("Classify")
    taught.click("[aria-label='Remove this class']")
    assert "with 5 examples and 12 test images" in taught.text("#status")


def test_long_names_with_a_shared_start_show_where_they_differ(taught):
    for number, end in enumerate(("left", "right")):
        taught.enter(f".class-name >> nth={number}", f"invasive ductal carcinoma of the {end} side")
    cut = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1"
    assert not taught.page.locator(".class-name").first.evaluate(cut)
    name = taught.page.locator(".tile .name[title*=left]").first
    assert name.locator(".head").evaluate(cut) and not name.locator(".tail").evaluate(cut)
    assert name.locator(".tail").inner_text() == "left side"


def test_a_refused_name_is_put_back_and_escape_abandons_one(taught):
    taught.enter(".class-name", " ")
    assert taught.classes()[0] == "brick" and "needs a name" in taught.text("#status")
    taught.page.fill(".class-name >> nth=0", "wall")
    taught.page.keyboard.press("Escape")
    taught.click("#counts .all")
    assert taught.classes()[0] == "brick"


def test_escape_closes_a_menu_and_paging_goes_to_the_top(taught):
    taught.page.click("summary:has-text('Project')")
    taught.page.keyboard.press("Escape")
    assert taught.count("details.menu[open]") == 0
    taught.click("text=Review doubtful")
    taught.click("text=Next →")
    assert 0 <= places(taught, ".review")[0]["y"] < 500


def test_on_a_phone_nothing_is_wider_than_the_screen_and_titles_clear_their_charts(taught):
    taught.page.set_viewport_size({"width": 390, "height": 800})
    for tab in ("Layers", "Check"):
        taught.tab(tab)
        taught.page.wait_for_selector(f"#{tab.lower()} .chart .main-svg")
        assert taught.page.evaluate("document.documentElement.scrollWidth") <= 390
        card = f"#{tab.lower()} section:has(> .chart)"
        titles, charts = places(taught, f"{card} h3"), places(taught, f"{card} > .chart")
        assert len(charts) > 1
        assert all(t["y"] + t["height"] <= c["y"] for t, c in zip(titles, charts, strict=True))
