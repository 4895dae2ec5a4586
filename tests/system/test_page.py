"""The HTML report, in Chromium."""


def test_page_opens_quietly(space, browser):
    recording = space.record("true")
    browser.open(recording.page())
    assert recording.path.name in browser.find("h1").text
    browser.check_quiet()
