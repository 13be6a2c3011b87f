import json
import warnings

import numpy as np
import pytest

from shorttext_core import COTC
from shorttext_core._inputs import TextWarning
from shorttext_core.text.cleaning import STEPS, Cleaning, clean_texts

NOTICE = (
    "This e-mail and any attachments are confidential and intended solely for the addressee. If you have "
    "received it in error, please notify the sender and delete it."
)

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core._inputs.TextWarning")


@pytest.fixture(scope="module")
def bare(support):
    texts = list(dict.fromkeys(support.texts))
    return [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:300]]


def dress(texts, forms):
    return [forms[row % len(forms)].format(text, n=1000 + 7 * row) for row, text in enumerate(texts)]


def read_all(texts, **arguments):
    rows = clean_texts(texts, **arguments)[1]
    return [rows.texts[place] if place >= 0 else "" for place in rows.positions]


@pytest.mark.parametrize(
    "forms",
    [
        ["{}", "{}\n\nSent from my iPhone", "{}\n--\n" + NOTICE],
        ["{}", "{} Sent from my iPhone", "{} " + NOTICE],
        ["{}", "{} sent from my iphone", "{} Sent from my Android phone", "{} Get Outlook for iOS"],
        ["{} " + NOTICE],
        [NOTICE + " {}", "{}"],
        ["Dear support team,\n{}\nKind regards,\nAccounts Office", "{}", "Good evening, {}"],
        ["[EXTERNAL] {}", "Ticket #{n}: {}", "RE: {}", "{}"],
        ["Order number: {n}\nDescribe your problem: {}\nPreferred contact: e-mail"],
        ["Message received through the website form {}", "{}"],
        ["Customer wrote in to say {}"],
        ["I hope this message finds you well. {}", "{}", "{}"],
        ["<div>{}</div><div>Sent from my iPhone</div>", "{}\nSent from my iPhone\n" + NOTICE, "{}"],
        ["Topic: Question | Message: {} | Rating: {n}"],
        ["Customer wrote: {}", "{}"],
        ["{}\niPhoneから送信", "{}"],
        ["{} " + NOTICE, *["{}"] * 29],
    ],
)
def test_boilerplate_leaves_the_bare_texts(bare, forms):
    assert read_all(dress(bare, forms)) == bare


def test_a_number_before_a_footer_stays(bare):
    numbered = dress(bare, ["{} {n}"])
    assert all(
        text[-1].isdigit()
        for text in read_all(dress(numbered, ["{}", "{}\n" + NOTICE]), clean=["boilerplate"])
    )


def test_wrapped_and_footed_texts_give_the_clusters_of_the_bare_ones(four_topics):
    texts = four_topics[0]
    dressed = dress(texts, ['<div dir="ltr">{}</div>', "{}\nSent from my iPhone", "{} " + NOTICE])
    plain, model = (COTC(4, verbose=False, random_state=0).fit(X) for X in (texts, dressed))
    assert model.labels_.tolist() == plain.labels_.tolist() == model.predict(dressed).tolist()
    assert model.cluster_names_ == plain.cluster_names_
    assert set(model.summary()["examples"].sum()) <= {" ".join(text.split()) for text in dressed}


def test_clean_texts_are_left_alone_and_in_silence(support):
    with warnings.catch_warnings(action="error"):
        assert read_all(support.texts) == list(support.texts)


@pytest.mark.parametrize("form", ["Where is my order? {}", "{} Where is my order?", "where is my order {}"])
def test_the_phrase_of_a_theme_stays(support, form):
    largest = np.bincount(support.labels).argmax()
    texts = [
        form.format(t) if label == largest else t
        for t, label in zip(support.texts, support.labels, strict=True)
    ]
    assert read_all(texts) == texts


@pytest.mark.parametrize("form", ["{} {}", "{1} {0}"])
def test_phrases_that_are_the_whole_message_stay(form):
    themes = [
        "Where is my order?",
        "I want a refund now.",
        "The app keeps crashing.",
        "My password was rejected.",
    ]
    endings = [
        "Please help.",
        "It is urgent!",
        "Any news?",
        "Second time asking.",
        "Call me.",
        "Very annoying.",
    ]
    texts = [
        form.format(theme, end) for theme in themes for end in [*endings, *(f"Ref {n}" for n in range(9))]
    ]
    assert all(any(theme in text for theme in themes) for text in read_all(texts))


def test_an_ending_that_the_sentence_needs_stays(bare):
    starts = [
        "Send me",
        "How do I get",
        "Can I order",
        "I lost",
        "Why is there no",
        "We would like",
        "Do I need",
    ]
    texts = [
        *bare[:150],
        *(f"{start} a physical card" for start in starts),
        *(f"{start} it" for start in starts),
    ]
    assert read_all(texts) == texts


def test_an_opening_that_the_sentence_needs_stays(bare):
    texts = dress(bare, ["How do I {}", "{}"])
    assert read_all(texts) == texts


def test_one_note_lists_the_passages_and_no_text_vanishes_unsaid(bare):
    texts = [
        *dress(bare, ["<p>{}</p>", "{}\nSent from my iPhone", "{} " + NOTICE]),
        "Sent from my iPhone",
        "",
        "no",
    ]
    with pytest.warns(TextWarning) as caught:
        cleaning, rows = clean_texts(texts)
    aside, note = (str(warning.message) for warning in caught)
    assert (
        "1 blank, 1 with a non-response such as 'n/a', 1 with nothing but markup, repeated passages" in aside
    )
    assert "HTML was removed from 100" in note
    for shown in (note, repr(cleaning)):
        assert '"Sent from my iPhone" (34%)' in shown and NOTICE[:50] in shown
    assert rows.originals[:2] == [f"<p>{bare[0]}</p>", f"{bare[1]} Sent from my iPhone"]


def test_a_stored_stage_reads_one_text_as_the_fit_did(bare):
    fitted = clean_texts(dress(bare, ["{}", "{}\nSent from my iPhone"]), ignore_words=["acme"])[0]
    cleaning = Cleaning.from_json(json.loads(json.dumps(fitted.to_json())))
    assert cleaning == fitted
    assert cleaning.read("@Acme <b>Late</b> again SENT FROM MY IPHONE.") == "Late again"
    assert cleaning.read("n/a\nSent from my iPhone") == ""
    assert cleaning.read(text := "Photos sent from my iPhone are blurred") == text


def test_a_later_file_adds_passages_but_spares_the_texts_named(bare):
    first = clean_texts(earlier := dress(bare, ["{}", "{}\nSent from my iPhone"]))[0]
    later = dress(bare, ["{}", "{}\nSent from my iPhone\n" + NOTICE])
    both = first.with_boilerplate_of(later, sparing=earlier)
    assert [both.read(text) for text in earlier + later] == bare + bare
    assert first.with_boilerplate_of(later, sparing=later[:2]) == first


def test_an_answered_text_is_never_set_aside(bare):
    texts = ["No  comment", "Sent from my iPhone", " ", "no", *dress(bare, ["{}\nSent from my iPhone", "{}"])]
    fitted = clean_texts(texts, answered=[*texts[:3], texts[4]])[0]
    cleaning = Cleaning.from_json(json.loads(json.dumps(fitted.to_json())))
    assert [cleaning.read(text) for text in texts[:5]] == [
        "No comment",
        "Sent from my iPhone",
        "",
        "",
        bare[0],
    ]
    assert cleaning.sparing(["no"]).spared == ("No comment", "Sent from my iPhone", "no")


def test_emoji_alone_are_named():
    texts = ["😡😡🤬", "👍🏽!", "Late 😡"]
    assert read_all(texts) == ["enraged face, face with symbols on mouth", "thumbs up", "Late 😡"]


def test_ignored_words_are_whole_words_in_any_case():
    texts = ["@AcmeHelp card lost", "acmehelpers", "Acme  Bank's c++ app", "阿里云很慢", "#acmehelp"]
    words = ["acmehelp", "acme bank", "C++", "阿里云"]
    assert read_all(texts, clean=False, ignore_words=words) == ["card lost", "acmehelpers", "app", "很慢", ""]


def test_steps_are_switched_off_together_or_singly():
    texts = ["no", "<p>Late</p>", "😡", " "]
    assert read_all(texts, clean=False) == ["no", "<p>Late</p>", "😡", ""]
    assert read_all(texts, clean=["markup"]) == ["no", "Late", "😡", ""]
    assert read_all(texts, clean=["non_answers", "emoji"]) == ["", "<p>Late</p>", "enraged face", ""]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"clean": "html"}, "True, False or a list"),
        ({"clean": ["html"]}, "markup"),
        ({"ignore_words": "acme"}, "a list"),
    ],
)
def test_a_wrong_argument_is_named(wrong, message):
    with pytest.raises(ValueError, match=message):
        clean_texts(["Late"], **wrong)


FIRST, LAST = "Ann Bob Cat Dan Eve".split(), "Ash Birch Cole Dunn Nash".split()  # noqa: SIM905
PEOPLE = [f"{first} {last}" for first in FIRST for last in LAST]
TOWNS = [
    start + end for start in ("Le", "Nor", "Ox", "Brad", "Wat") for end in ("ford", "ton", "by", "ham", "ley")
]
LETTER = (
    "I am writing to urge the council to keep our local library open because it matters to every family here."
)


def notes_of(texts, **arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        clean_texts(texts, **arguments)
    return " ".join(str(warning.message) for warning in caught)


def stored(cleaning):
    return Cleaning.from_json(json.loads(json.dumps(cleaning.to_json())))


@pytest.mark.parametrize("n_others", [0, 8, 300])
@pytest.mark.parametrize(
    "forms",
    [
        ("Password reset - {0}", "Printer is out of toner: {1}"),
        ("{0} - Password reset", "[{1}] Printer is out of toner"),
        ("Password reset - {0}, {1}", "Printer is out of toner - {0}"),
        ("Dear councillor,\n" + LETTER + "\n{0}", "Password reset. {0}"),
    ],
)
def test_a_subject_beside_a_name_stays_and_is_named(bare, forms, n_others):
    texts = [form.format(*who) for form in forms for who in zip(PEOPLE, TOWNS, strict=True)] + bare[:n_others]
    assert read_all(texts) == [" ".join(text.split()) for text in texts]
    assert "Password reset" in notes_of(texts).partition("may be content")[2]


@pytest.mark.parametrize(("passage", "n_alone", "n_with"), [("I want a refund.", 10, 30), (LETTER, 35, 12)])
def test_a_passage_that_many_send_by_itself_is_content_in_any_month(bare, passage, n_alone, n_with):
    texts = [passage] * n_alone + [f"{text} {passage}" for text in bare[:n_with]] + bare[n_with:]
    assert read_all(texts) == texts
    later = clean_texts(bare)[0].with_boilerplate_of(texts)
    assert (later.passages, later.doubtful) == ((), (passage,))


def test_a_note_is_given_once_and_only_where_there_is_doubt(bare):
    stock = [
        f"{start} {end}"
        for start in ("My parcel is late.", "The app is slow.")
        for end in (f"Ref {n}" for n in range(9))
    ]
    serials = [f"{word} x{n}y" for word in ("parcel", "refund") for n in range(30)]
    assert notes_of(serials + stock) == notes_of(dress(bare, ["@acme {}"]), ignore_words=["@Acme"]) == ""
    fitted = clean_texts(texts := [f"Password reset - {name}" for name in PEOPLE] + bare)[0]
    with warnings.catch_warnings(action="error"):
        assert fitted.with_boilerplate_of(texts).fit_rows(texts)[0].doubtful == ("Password reset -",)


def test_a_footer_goes_though_a_few_messages_are_empty(bare):
    assert read_all([*dress(bare, ["{}\n" + NOTICE, "{}"]), *[NOTICE] * 6]) == [*bare, *[""] * 6]


def test_the_advice_to_keep_works_at_a_fit_and_on_a_stored_stage(bare):
    texts = dress(bare, ["{}", "{} Sent from my iPhone", "{} " + NOTICE])
    assert "--keep" in notes_of(texts) and "clean=False" not in notes_of(texts)
    expected, keep = dress(bare, ["{}", "{}", "{} " + NOTICE]), [NOTICE[:45] + "…"]
    assert read_all(texts, clean={"keep": keep}) == expected
    revised = stored(stored(clean_texts(texts)[0]).revised(keep=keep)).with_boilerplate_of(texts)
    assert [revised.read(text) for text in texts] == expected and not revised.doubtful


def test_a_dropped_passage_goes_from_anywhere_and_is_no_longer_in_doubt(bare):
    texts = [f"Password reset - {name}" for name in PEOPLE] + bare
    cleaning = clean_texts(texts)[0].revised(drop=["password reset", "C#"])
    assert not cleaning.doubtful
    assert stored(cleaning).read("My password reset in C# and C failed") == "My in and C failed"
    assert cleaning.revised(keep=["Password reset", "c#"]).read(text := "A password reset in C#") == text
    with pytest.raises(ValueError, match="both to keep and to drop"):
        cleaning.revised(keep=["Hello"], drop=["hello"])


def test_any_text_can_be_taken_back_from_the_non_responses():
    cleaning = stored(Cleaning.asked_for({"keep": ["No feedback", "-99", "-", "<attached: a.jpg>"]}))
    texts = [
        "no  feedback.",
        "<p>No feedback</p>",
        "-99",
        "-",
        "<attached: a.jpg>",
        "<attached: b.jpg>",
        "n/a",
    ]
    assert [cleaning.read(text) for text in texts] == ["no feedback.", "No feedback", *texts[2:5], "", ""]


def test_a_stage_stored_without_a_version_cleans_as_it_did():
    texts = ["Nothing special", "-99", "Setting <title>Home</title> has no effect"]
    old = stored(Cleaning.from_json({"steps": STEPS, "ignore_words": [], "passages": [], "changed": {}}))
    assert [old.read(text) for text in texts] == ["", "-99", "Setting has no effect"]
    assert read_all(texts) == [texts[0], "", texts[2]]
    with pytest.raises(ValueError, match="version of cleaning"):
        Cleaning.from_json(old.to_json() | {"version": 99})


def test_addressees_are_left_out_and_other_common_handles_are_named(bare):
    handles = ["@AirOne", "@BankTwo", "@Tel_3", "@ShopFour", "@RailFive", "@GasSix"]
    tweets = dress(bare, [handle + " {}" for handle in handles])
    assert read_all(tweets) == bare and "@tel_3" in notes_of(tweets)
    assert read_all(tweets, clean={"keep": handles}) == tweets
    mentions = dress(bare, ["@AirOne {}", "{}", "{}"])
    assert read_all(mentions) == mentions and "@airone" in notes_of(mentions).partition("may be content")[2]


def test_subjects_beside_names_are_two_themes_with_true_names(four_topics):
    subjects = [f"Password reset - {name}" for name in PEOPLE] + [
        f"Printer is out of toner: {town}" for town in TOWNS
    ]
    model = COTC(6, verbose=False, random_state=0).fit(subjects + four_topics[0])
    names = [model.cluster_names_[label] for label in model.labels_[:50]]
    assert names == ["Password reset"] * 25 + ["Printer is out of toner"] * 25


def test_a_saved_model_takes_a_text_back_and_remembers_it(four_topics, tmp_path):
    texts = [*four_topics[0], "No feedback"]
    COTC(4, verbose=False, random_state=0).fit(texts).save(tmp_path / "may")
    model = COTC.load(tmp_path / "may")
    assert model.predict(["No feedback"]).tolist() == [-1]
    model.cleaning_ = model.cleaning_.revised(keep=["no feedback"])
    model.update(texts).save(tmp_path / "june")
    assert COTC.load(tmp_path / "june").predict(["No feedback"])[0] == model.labels_[-1] >= 0
