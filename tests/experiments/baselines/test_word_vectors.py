import numpy as np
from sklearn.preprocessing import normalize

from shorttext_book.experiments.baselines import word_vectors
from shorttext_book.experiments.baselines.word_vectors import train_word_vectors


def test_words_used_together_lie_together_and_the_seed_decides_where():
    random = np.random.default_rng(0)
    texts = [" ".join(f"{topic}{n}" for n in random.choice(10, 6)) for topic in "ab" * 40] + ["once"]
    vectors = train_word_vectors(texts, 8, 0)
    assert sorted(vectors) == [f"{topic}{n}" for topic in "ab" for n in range(10)]
    table = np.stack([vectors[word] for word in sorted(vectors)])
    table = normalize(table - table.mean(axis=0))
    cosines = table @ table.T
    assert min(cosines[:10, :10].min(), cosines[10:, 10:].min()) > 0 > cosines[:10, 10:].max()

    word_vectors._train.cache_clear()
    assert np.array_equal(train_word_vectors(texts, 8, 0)["a0"], vectors["a0"])
    assert not np.array_equal(train_word_vectors(texts, 8, 1)["a0"], vectors["a0"])


def test_no_repeated_word_gives_no_vectors():
    assert train_word_vectors(["one", "two"], 8, 0) == {}
