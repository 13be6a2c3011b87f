"""A Sphinx extension that numbers a figure with sliders among the others. Sphinx's own figure takes only an image."""

from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective


class MovableFigure(SphinxDirective):
    """The argument is a file of HTML, and the content is the caption."""

    required_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        _, file = self.env.relfn2path(self.arguments[0])
        picture = nodes.raw("", Path(file).read_text("utf-8"), format="html")
        caption, messages = self.state.inline_text(" ".join(self.content), self.lineno)
        return [nodes.figure("", picture, nodes.caption("", "", *caption)), *messages]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("movable-figure", MovableFigure)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
