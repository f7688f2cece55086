"""Drives the dashboard without a browser."""

import html
import re

import numpy as np
import pandas as pd
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from curvewise._app.launch import Opening
from curvewise._app.text import UNEXPECTED
from curvewise_datasets import CATALOGUE

FEW_MODELS = ["linear", "poly degree=2"]
TABS = {
    "Data": ["Table", "Related columns", "Roles and names", "Filters", "Method", "Examples", "Paste"],
    "Shape": [None],
    "Compare": ["Side by side", "Overlaid", "Prediction error", "Where they disagree", "Table", "Left out"],
    "Understand": ["In words", "Slope", "Calculators", "Groups", "Checks", "Numbers", "Rows", "Python"],
    "Present": [None],
    "Families": [None],
}
ODD_X, ODD_Y, ODD_GROUP = "when.taken [*UTC*]", "$y$ -> <b>a</b> :smile:", "![i](a.png) `g`"
ODD_LEVELS = ["</script>", "=1+1 **b**"]


def odd_table(rows):
    """Dates, two groups and a rise of 0.05 a day, under names that Markdown, HTML and Vega would all act on."""
    rng = np.random.default_rng(0)
    days, group = rng.integers(0, 400, rows), np.arange(rows) % 2
    return pd.DataFrame(
        {
            ODD_X: pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
            ODD_GROUP: np.array(ODD_LEVELS)[group],
            "other": rng.uniform(1, 9, rows).round(3),
            ODD_Y: (10 + 0.05 * days + 4 * group + rng.normal(size=rows)).round(3),
        }
    )


def _script(opening):
    from curvewise._app.main import main

    main(opening)


class Dashboard:
    def __init__(self, example="calcium", models=FEW_MODELS, query=None, **opening):
        opening.setdefault("file", str(CATALOGUE[example].path.resolve()))
        self.app = AppTest.from_function(_script, args=(Opening(models=models, **opening),), default_timeout=120)
        self.app.query_params.update(query or {})
        self.run()

    def run(self):
        self.app.run()
        assert not self.app.exception
        assert UNEXPECTED not in self.text
        return self

    @property
    def work(self):
        return self.app.session_state["workspace"]

    @property
    def analysis(self):
        return self.app.session_state["analysis"]

    @property
    def text(self):
        """What the page says, as a reader sees it."""
        return "\n".join(html.unescape(re.sub("<[^>]*>", " ", each.value)) for each in self.app.html)

    def go(self, page, tab=None):
        # AppTest can switch only to pages that are files, and cannot click a tab.
        self.app._page_hash = calc_hash(page.lower())
        if tab:
            self.work.open_tabs[page.lower()] = tab
        return self.run()

    def set(self, key, value):
        self.app.get_by_key(key).set_value(value)
        return self.run()

    def fill(self, label, value):
        boxes = [*self.app.text_input, *self.app.selectbox, *self.app.toggle, *self.app.slider]
        next(box for box in boxes if box.label == label).set_value(value)
        return self.run()

    def click(self, name):
        next(button for button in self.app.button if name in (button.key, button.label)).click()
        return self.run()

    def upload(self, name, content):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        self.app.file_uploader[0].upload(name, content.encode() if isinstance(content, str) else content)
        return self.run()

    def walk(self):
        """Open every tab of every page. Returns what each said."""
        return {(page, tab): self.go(page, tab).text for page, tabs in TABS.items() for tab in tabs}
