"""What stands around every view, in a browser."""

import pytest

from slowsight.explorer import notebook

pytestmark = pytest.mark.slow


def test_a_notebook_shows_it_in_a_frame(lab, browser):
    with lab.explore(port=0) as explorer, browser.new_page() as page:
        model = f"{{on: (_, f) => show = f, off() {{}}, send: () => show({{url: {explorer.url!r}}})}}"
        script = f"{notebook._VIEW}let show; render({{el: document.body, model: {model}}});"
        page.add_script_tag(type="module", content=script)
        assert page.frame_locator("iframe").locator("#readout", has_text="frame 0").is_enabled()
