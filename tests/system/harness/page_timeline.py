"""The timeline of the HTML report, as a reader uses it, and the slices behind it."""
import collections
import re

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

# The width of the rows' titles, and the height of the ruler, in pixels.
GUTTER = 170
RULER = 22

MODEL = "const model = new TimelineModel(readPageData('timeline-data'));"
SLICES = MODEL + """
const [kind, rank] = arguments;
return model.lanes.filter(lane => rank === null || lane.rank === rank).flatMap(
    lane => lane.strips.filter(strip => strip.kind === kind).flatMap(
        strip => strip.slices.map(({start, end, count, label, value, level}) => [
            lane.rank, timelineWords.strip(strip), label ? label.text : null,
            label ? label.note : null, start / 1e9, end / 1e9, count, value, level])));
"""
MESSAGES = MODEL + """
return model.messages.map(({sender, receiver, bytes, start, end}) =>
    [sender.lane.rank, receiver.lane.rank, bytes, start / 1e9, end / 1e9]);
"""
COLUMNS_OF_COLOUR = """
const [canvas, colour, y] = arguments;
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
const wanted = getComputedStyle(canvas).getPropertyValue(`--timeline-${colour}`).trim();
copy.drawImage(canvas, 0, 0);
const pixels = copy.getImageData(0, y, canvas.width, 1).data;
return [...Array(canvas.width).keys()].filter(x => wanted === '#' +
    [0, 1, 2].map(i => pixels[4 * x + i].toString(16).padStart(2, '0')).join(''));
"""

# A slice that was merged has no name.
Slice = collections.namedtuple("Slice", "rank row name note start_s end_s count value level")
Message = collections.namedtuple("Message", "sender receiver bytes start_s end_s")


class PageTimeline:
    def __init__(self, browser, page, theme="light"):
        self.browser = browser
        browser.open(page, theme)
        browser.run("document.querySelector('.timeline').scrollIntoView({block: 'center'})")

    def slices(self, kind, rank=None):
        return [Slice(*fields) for fields in self.browser.run(SLICES, kind, rank)]

    def messages(self):
        return [Message(*fields) for fields in self.browser.run(MESSAGES)]

    def size_bytes(self):
        return self.browser.run("return document.getElementById('timeline-data').text.length")

    def text(self, part=None):
        return self.browser.find(f".timeline-{part}" if part else ".timeline").text

    def range_s(self):
        return tuple(map(float, re.match(r"(\S+) s to (\S+) s", self.text("status")).groups()))

    def type(self, *keys):
        """Returns what the page then says of the row and the slice that are chosen."""
        self.browser.find(".timeline-scroller").send_keys(*keys)
        return self.text("details")

    def click_button(self, text):
        [button] = [each for each in self.browser.find_all(".timeline button")
                    if each.text == text]
        button.click()

    @property
    def _canvas(self):
        return self.browser.find(".timeline-canvas")

    def _offsets(self, time_s, y):
        """From the canvas's centre. A time of None is in the titles."""
        size = self._canvas.size
        since_s, until_s = self.range_s()
        x = GUTTER / 2 if time_s is None else (
            GUTTER + (time_s - since_s) / (until_s - since_s) * (size["width"] - GUTTER))
        return round(x - size["width"] / 2), round(RULER + y - size["height"] / 2)

    def point(self, time_s, y):
        """Actions that start by moving the mouse there. y counts pixels from the first row."""
        return ActionChains(self.browser.driver, duration=0).move_to_element_with_offset(
            self._canvas, *self._offsets(time_s, y))

    def hover(self, time_s, y):
        self.point(time_s, y).perform()
        return self.text("tip").splitlines()

    def drag(self, from_s, to_s, key=None):
        actions = self.point(from_s, 10)
        if key:
            actions.key_down(key)
        actions.click_and_hold().move_to_element_with_offset(
            self._canvas, *self._offsets(to_s, 10)).release()
        if key:
            actions.key_up(key)
        actions.perform()

    def turn_wheel(self, time_s, pixels, key):
        origin = ScrollOrigin.from_element(self._canvas, *self._offsets(time_s, 10))
        ActionChains(self.browser.driver, duration=0).key_down(key).scroll_from_origin(
            origin, 0, pixels).key_up(key).perform()

    def painted_s(self, colour, y):
        """From the first pixel of that colour on a line to the last, as times; or None."""
        columns = self.browser.run(COLUMNS_OF_COLOUR, self._canvas, colour, RULER + y)
        since_s, until_s = self.range_s()
        per_pixel_s = (until_s - since_s) / (self._canvas.size["width"] - GUTTER)
        return tuple(since_s + (x - GUTTER) * per_pixel_s
                     for x in (columns[0], columns[-1])) if columns else None
