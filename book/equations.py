r"""A Sphinx extension that shows a formula's ``\tag{23}`` as its number.

JupyterLab and Colab read the tag themselves. Sphinx wraps a formula of several lines in an environment that forbids
one, and a tag inside a wide formula would scroll out of a phone's sight.
"""

import re

from docutils import nodes
from sphinx.application import Sphinx

_TAG = re.compile(r"\\tag\{([^{}]+)\}")


def number_equations(app: Sphinx, document: nodes.document) -> None:
    for formula in document.findall(nodes.math_block):
        if found := _TAG.search(tex := formula.astext()):
            formula.children = [nodes.Text((tex[: found.start()].rstrip() + tex[found.end() :]).strip())]
            formula["number"] = found[1]
            if (anchor := nodes.make_id(f"equation {found[1]}")) not in document.ids:
                formula["ids"].append(anchor)
            document.set_id(formula)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", number_equations)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
