from dataclasses import replace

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
        ("İade iade İADE IŞIK It", ["iade", "iade", "iade", "ışık", "it"]),
        ("Liefe\xadrung می\u200cخواهم a\u200bb", ["lieferung", "میخواهم", "a", "b"]),
        ("Centre a <div> in <b>bold</b><br>", ["centre", "a", "div", "in", "bold"]),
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


SPANISH = ["Precio alto", "Entrega rápida", "Mala calidad", "Producto roto", "Muy caro", "Buen servicio"]
TURKISH = ["Kargo geç geldi", "Ürün bozuk çıktı", "Fiyat pahalı"]


@pytest.mark.parametrize(
    "texts",
    [
        SPANISH,
        SPANISH[:3],
        TURKISH,
        TURKISH[:2],
        ["Zu teuer", "Schnelle Lieferung", "Schlechte Qualität", "Ware kaputt"],
        ["Harga mahal", "Pengiriman cepat", "Barang rusak", "Kualitas buruk"],
        ["Trop cher", "Livraison rapide", "Mauvaise qualité", "Colis perdu"],
        ["Prezzo alto", "Consegna veloce", "Prodotto rotto", "Ottimo servizio"],
    ],
)
def test_very_short_answers_get_the_multilingual_encoder(texts):
    assert choose_encoder("auto", texts) == MULTILINGUAL_ENCODER


def test_a_mixed_file_is_multilingual_once_a_fifth_is_foreign(support):
    assert choose_encoder("auto", [*support.texts[:20], *SPANISH, *TURKISH]) == MULTILINGUAL_ENCODER
    assert choose_encoder("auto", [*support.texts[:90], *SPANISH, *TURKISH]) == DEFAULT_ENCODER


@pytest.mark.parametrize(
    "texts",
    [
        [
            "Bad quality",
            "Slow delivery",
            "Refund",
            "card pin",
            "High price",
            "Rude staff",
            "Parking",
            "Great value",
        ],
        ["😡🤬", "😍💕", "👍", "Late again"],
        ["dog", "cat", "horse", "rabbit", "paris", "london", "berlin", "madrid", "rome", "vienna"],
        ["pizza", "pasta", "salad", "burger", "coffee", "tea", "taco", "sushi", "sandwich", "soup"],
    ],
)
def test_terse_english_and_emoji_keep_the_english_encoder(texts):
    assert choose_encoder("auto", texts) == DEFAULT_ENCODER


def test_plain_counts_match_scikit_learn_and_survive_saving(support):
    made = replace(Vocabulary.from_texts(support.texts), sublinear=False)
    expected = TfidfVectorizer(analyzer=tokenize, vocabulary=made.words).fit_transform(support.texts)
    found = Vocabulary.from_json(made.to_json()).tfidf(support.texts)
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-6)
