"""Reading a page without a browser."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """Its tags, and the text that shows while offensive text is hidden."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.visible, self._hidden_by = [], [], "", None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name == "href"]
        if "hidden" in dict(attributes) or tag == "style":
            self._hidden_by = tag

    def handle_endtag(self, tag):
        self._hidden_by = None if tag == self._hidden_by else self._hidden_by

    def handle_data(self, data):
        self.visible += "" if self._hidden_by else f" {data}"
