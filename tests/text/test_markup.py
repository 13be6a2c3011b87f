import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shorttext_core.text.markup import strip_markup


@pytest.mark.parametrize(
    "wrapper",
    [
        '<div dir="ltr"><span style="font-size:11pt">{}</span></div>',
        '<table border="1" cellpadding="4px">\n<tr>\n<td> {} </td></tr></table>',
        "<!DOCTYPE html><html><head><title>Hi</title><style>p > a {{color: red}}</style></head><body>{}</body></html>",
        '<!--[if mso]><xml>a</xml><![endif]--><P class=MsoNormal>{}<o:p>&nbsp;</o:p></P><img src="cid:1">',
        "&lt;p&gt;{}&lt;/p&gt;",
        "<p>{}",
        "{}<br/><br>",
        '<div dir="ltr">{}<span style="font-si',
        '<a href="/a?b=1&c=2" title="a > b">{}</a><script>if (a<b) go()</script>',
        "<![CDATA[<p>{}</p>]]>",
        "<message><text>{}</text></message>",
    ],
)
def test_a_wrapper_leaves_the_bare_text(wrapper):
    assert strip_markup(wrapper.format("Where is my card?")) == "Where is my card?"


@pytest.mark.parametrize(
    "text",
    [
        "How do I centre a <div> in a <td>?",
        "<div> will not centre",
        "Difference between <br> and <p></p> in mail",
        '<img src="a.png"> is not shown',
        "Sort a List<T> or a Vector<Table>",
        "if a<b and c>d, or x < 3 <3",
        "Mail <someone@example.com> about R&D ?a=1&copy=2",
        "Replace & with &amp;",
        "A stray </div> breaks the page <![",
        "Setting <title>Home</title> has no effect",
        "<script>go()</script> runs twice",
        "Why is my <style>p {color: red}</style> ignored?",
        "The page ignores <title>Home</title>",
        "A nested <div><b>cell</b></div> is not shown",
    ],
)
def test_a_text_about_markup_stays_whole(text):
    assert strip_markup(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<p>Centre a &lt;div&gt; in AT&amp;T</p>", "Centre a <div> in AT&T"),
        ("<div>Centre a <div> with List<T> if a<b</div>", "Centre a <div> with List<T> if a<b"),
        ("<td>Late</td><td>re<b>fund</b></td>", "Late refund"),
        ("My card is <b>still</b> missing", "My card is still missing"),
        ("Late<br>again", "Late again"),
    ],
)
def test_words_are_neither_lost_nor_joined(text, shown):
    assert " ".join(strip_markup(text).split()) == shown


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*'<>/!-[]?&;# \n"=a', "<p>", "</p>", "<style>", "<!--", "&#", "99999999"])))
def test_broken_markup_raises_nothing_and_adds_nothing(pieces):
    assert len(strip_markup(text := "".join(pieces))) <= len(text)
