import numpy as np

from shorttext_core.report.second_themes import clauses, second_themes


def test_clauses_end_at_punctuation_and_conjunctions():
    assert clauses("The food was cold, but staff were kind. Thanks!") == [
        "The food was cold",
        "staff were kind.",
    ]
    assert clauses("配送が遅かったです。箱も壊れていました") == ["配送が遅かったです", "箱も壊れていました"]
    assert clauses("I like fish and chips") == clauses("It cost 1,200.50 in all") == []


def test_a_second_theme_needs_a_clause_that_is_clearly_about_it(word_model):
    texts = [
        "my card broke. my parcel is late. login login is down",
        "my card broke and the card is old",
        "my card broke and I am cross",
        "a card for my login",
    ]
    assert second_themes(word_model, texts, np.zeros(4, dtype=int)).tolist() == [3, -1, -1, -1]
