import json
from html.parser import HTMLParser

from swarm.report.page import Page, Section, Table, figure, label

HOSTILE = '</script><img src="x"> & <!-- é'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text_and_nothing_is_fetched(tmp_path):
    plot = figure("Speeds").add_scatter(x=[0, 1], y=[2, 3], name=HOSTILE)
    section = Section(HOSTILE, HOSTILE, [plot], Table([HOSTILE], [[HOSTILE], [None]]))
    Page(HOSTILE, HOSTILE, {HOSTILE: HOSTILE}, [section]).write(tmp_path / "page.html")

    page = Parsed(tmp_path / "page.html")
    assert page.texts.count(HOSTILE) == 9
    assert not [tag for tag, attrs in page.tags if {"src", "href"} & set(attrs)]
    (drawn,) = (json.loads(text) for text in page.texts if text.startswith('{"data"'))
    assert (drawn["data"][0]["name"], drawn["data"][0]["y"]) == (HOSTILE, [2, 3])


def test_labels_hold_no_markup():
    assert label("<b>a</b> & b") == "&lt;b&gt;a&lt;/b&gt; &amp; b"
