import pytest

from shorttext_core.imagination.generation import without_echo


@pytest.mark.parametrize(
    ("text", "written", "kept"),
    [
        ("court hears n.f.l.'s appeal", "Court hears N.F.L.’s appeal. It is late.", "It is late."),
        ("storm hits coast", "News: storm hits coast, storm hits coast. Power fails", "News: Power fails"),
        ("storm hits coast", "The storm hits coastal towns", "The storm hits coastal towns"),
        ("refund", "Refund. We sent the refund today", "We sent the refund today"),
        ("what is (c++)?", ". It is\n\na language\ufffd", "It is a language"),
        ("which runtime", ".NET is one", ".NET is one"),
        ("😀", "A smile", "A smile"),
    ],
)
def test_echoes_are_removed_and_the_rest_is_kept(text, written, kept):
    assert without_echo(written, text) == kept
