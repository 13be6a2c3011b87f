import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from shorttext_core.text.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from shorttext_core.text.languages import choose_encoder
from shorttext_core.text.tokens import tokenize
from shorttext_core.text.words import Vocabulary


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C#, C++ and .NET or ASP.NET", ["c#", "c++", "and", ".net", "or", "asp.net"]),
        ("#Refund @shop_help https://example.com/a?b=1 me@example.com", ["#refund", "@shop_help"]),
        ("Cafe\u0301 &amp;amp; th&eacute; &gt; <br/>tea", ["café", "thé", "tea"]),
        ("l’équipe doesn’t like Ann's", ["équipe", "doesn't", "like", "ann"]),
        ("信用卡天气", ["信用卡", "天气"]),
        ("パスワードをリセット", ["パスワード", "を", "リセット"]),
        ("ฉันลืม", ["ฉัน", "ลืม"]),
        ("น้ำ Acme™", ["น้ำ", "acme"]),
        ("😀❤️", []),
    ],
)
def test_tokens_are_what_a_person_would_recognise(text, expected):
    assert tokenize(text) == expected


def test_tfidf_matches_scikit_learn(support):
    vocabulary = Vocabulary.from_texts(support.texts)
    reference = TfidfVectorizer(analyzer=tokenize, vocabulary=vocabulary.words, sublinear_tf=True)
    expected = reference.fit_transform(support.texts).toarray()
    np.testing.assert_allclose(vocabulary.tfidf(support.texts).toarray(), expected, atol=1e-6)
    assert choose_encoder("auto", support.texts) == DEFAULT_ENCODER


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["Die Rechnung ist nicht da", "Wo ist die Rechnung", "Das Paket ist nicht da", "Wo ist das Paket"],
         ["paket", "rechnung"]),
        (["Où est le colis", "Le colis est dans la rue", "La facture est pour moi", "Je veux la facture"],
         ["colis", "facture"]),
        (["Dónde está mi cuenta", "La cuenta es de ella", "Quiero una tarjeta para él", "Es la tarjeta"],
         ["cuenta", "tarjeta"]),
    ],
)  # fmt: skip
def test_other_languages_lose_their_stop_words_and_get_a_multilingual_encoder(texts, words):
    assert sorted(Vocabulary.from_texts(texts).words) == words
    assert choose_encoder("auto", texts) == MULTILINGUAL_ENCODER
