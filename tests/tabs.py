"""A tab of a browser on the explorer's page, worked as a user works it."""

import base64
import io
from contextlib import contextmanager

import numpy as np
from PIL import Image

from footage import numbers_in
from services import until

MARKUP = "<img src=x onerror=alert(1)>"


class Tab:
    def __init__(self, context, url):
        self.page, self.url = context.new_page(), url.partition("#")[0]
        self.page.goto(url)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def sees(self, selector, text=None):
        self.page.locator(selector, has_text=text).first.wait_for()

    def type_in(self, label, text):
        """Replace a field's text key by key. After Playwright's `fill`, Firefox sends no change event."""
        field = self.page.get_by_label(label)
        field.select_text()
        field.press_sequentially(text)

    def double_click(self, selector, x, y):
        """Send a double click to a point of an element. Playwright's own reaches Firefox as two single clicks."""
        element = self.page.locator(selector)
        box = element.bounding_box()
        element.dispatch_event("dblclick", {"clientX": box["x"] + x, "clientY": box["y"] + y})

    def is_at(self, text):
        """Wait until the address holds a text. In Firefox, Playwright is not told when the page rewrites it."""
        until(lambda: text in self.page.evaluate("location.hash"))

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def shows(self, frame):
        self.sees(f"#screen[data-frame='{frame}']:not(.waiting)")

    def go_to(self, place, frame):
        self.page.get_by_label("Go to").fill(place)
        self.press("Enter")
        self.shows(frame)

    def open(self, clip):
        self.page.get_by_label("Filter the clips").fill(clip)
        self.press("Enter")
        self.sees("h1", clip)
        self.shows(0)

    def add_label(self, name):
        self.page.get_by_label("New label").fill(name)
        self.press("Enter")

    @contextmanager
    def awaiting(self, route, action):
        """Do something, and keep back the page's next request to a route until the block ends."""
        held = []
        self.page.route(f"**/api/{route}?*", lambda asked: asked.continue_() if held else held.append(asked))
        action()
        until(lambda: self.page.wait_for_timeout(1) or held)  # Routes are served only during a call to Playwright.
        yield
        held[0].continue_()

    def number(self):
        """Read the number that the pixels on the screen spell."""
        content = self.page.evaluate("document.getElementById('screen').toDataURL()").partition(",")[2]
        image = Image.open(io.BytesIO(base64.b64decode(content)))
        return numbers_in([np.asarray(image.crop(image.getbbox()).convert("L").resize((64, 64)))])[0]

    def drop(self, name, content):
        self.page.evaluate(
            """([name, bytes]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
                dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
            }""",
            [name, list(content)],
        )
