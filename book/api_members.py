"""A Sphinx extension that keeps the methods which scikit-learn adds to every estimator out of the API reference.

A default for ``exclude-members`` would not do, because a class that has a list of its own loses the default.
"""

import re
from typing import Any

from sphinx.application import Sphinx


def _is_skipped(app: Sphinx, kind: str, name: str, *others: Any) -> bool | None:
    return True if re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-skip-member", _is_skipped)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
