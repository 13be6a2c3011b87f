import pytest

from shorttext_core.text.non_answers import says_nothing

NON_ANSWERS = """n/a|-|Nothing to say|Not at this time|Can’t think of anything.|[deleted]|[removed]|<Media omitted>
(no subject)|No further comments at this time, thanks|I don't really have anything else to add|Nope, nothing!
Nothing comes to mind right now|None that I can think of|Not really, no|I'd rather not say|See above|No, not really
I have no suggestions|Sorry, no idea|asdfgh|Prefer not to answer|Nothing in particular|Not right now
Nothing more to add
Nada que añadir|Rien à signaler|Keine Ahnung|Weiß nicht|Yorum yok|Не знаю|特にありません|没有意见|없습니다
I don't have any
No, that's all|Nothing from me|Not that I'm aware of|Comment removed by moderator|Nothing at this time.
No comment to make
Not sure what to say|I have nothing to add|No thoughts|Nothing much really|Can't say|None so far|N/A - no comment
\u200eimage omitted|\u200e<attached: 00000012-PHOTO-2024-05-01.jpg>|\u200eThis message was deleted.
You deleted this message|sticker omitted|IMG-20240501-WA0001.jpg (file attached)|<Medien ausgeschlossen>
[image: logo.png]|-99|-77|-999.0|#N/A|#REF!
Got no idea|I've got nothing|Nothing special to add|I have no feedback|I got no feedback to add"""
ANSWERS = """No refund|Nothing works|Nothing arrived|No time|Not on time|No one answered|They did not answer|No staff
I can't add a comment|Can't remember my password|Not good|No idea where my parcel is|Deleted|[deleted] my account
Nothing, excellent service|No funciona|Nada funciona|Rien ne marche|Keine Antwort vom Support|没有退款|Thanks|Now|0|😡
Not sure about the price|No complaints|None of the links work|I don't have one|No 👎
I got no feedback|Got no feedback at all|There is no feedback|No feedback yet|Nothing special|Nothing new|I got nothing
The image omitted my face|Why was this message deleted?|-20|999|My message was deleted"""


@pytest.mark.parametrize(
    ("texts", "expected"), [(NON_ANSWERS, True), (ANSWERS, False)], ids=["aside", "kept"]
)
def test_one_word_of_substance_makes_an_answer(texts, expected):
    assert [text for text in texts.replace("\n", "|").split("|") if says_nothing(text) != expected] == []
