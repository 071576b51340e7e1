"""The HTML export, in Chromium."""

import math
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select

import scriptsim
from scriptsim.testing import fake_model

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!-- 灯 😀"


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not ((chromium and driver) or os.environ.get("CI")):
        pytest.skip("this needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-background-networking disable-component-update disable-sync no-first-run"
    for flag in [*flags.split(), f"user-data-dir={tmp_path / 'profile'}", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def test_page_shows_the_script_its_numbers_and_each_reading(browser, play, tmp_path):
    run = play(
        name=HOSTILE,
        cast={"Ann": "One.", "<b>": "Two."},
        opening=[{"Ann": f"the sea {HOSTILE}"}],
        readers=[fake_model(1)],
    )
    scriptsim.export(run, path := tmp_path / "run.html", "html-full")
    browser.get(path.as_uri())

    def texts(selector):
        return [found.get_property("textContent") for found in browser.find_elements("css selector", selector)]

    assert texts("#script p") == [f"{turn.speaker}: {turn.text}" for turn in run.turns]
    assert browser.title == HOSTILE and not texts("img")
    shown, tokens = browser.find_elements("css selector", ".token"), run.line_tokens(run.turns[0])
    for act, number in (
        (lambda hand: hand.click(shown[0]), 0),
        (lambda hand: hand.send_keys(Keys.RIGHT), 1),
        (lambda hand: hand.move_to_element(shown[3]), 3),
    ):
        act(ActionChains(browser)).perform()
        assert f"rank {tokens[number].rank}," in texts("#card")[0]
        chances = [float(text.rstrip("%")) for text in texts("#card .row :last-child")]
        assert chances[:3] == pytest.approx([100 * other.probability for other in tokens[number].top[:3]], abs=0.11)
        heat = sum(math.exp(tokens[number].logprob) <= edge for edge in (0.5, 0.2, 0.05, 0.005))
        assert f"h{heat}" in shown[number].get_attribute("class")
    for number, reading in enumerate(run.readings, 1):
        Select(browser.find_element("id", "reading")).select_by_index(number)
        assert texts("#script")[0].replace("↵", "") == reading.text
    assert browser.get_log("browser") == [] == browser.execute_script("return performance.getEntriesByType('resource')")
