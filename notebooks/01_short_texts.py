# ---
# jupyter:
#   jupytext:
#     notebook_metadata_filter: kernelspec,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why short texts are hard
#
# *Run time: about 1 minute on two CPU cores.*
#
# Suppose that you have a few thousand question titles, tweets or support tickets, and you want to know what they are
# about. Nobody has labelled them. To group them you need a way to tell when two texts are similar, and a text of ten
# words gives you little evidence.
#
# This chapter builds the two usual ways of turning a text into a vector. We call the two vectors the text's **views**. One
# view counts words, and the other comes from a pretrained neural network. We measure how the shortness of a text harms the
# first view, and find texts on which each view succeeds where the other fails. We also define the two scores by which this
# book judges a clustering. You need NumPy, dot products and a little probability.

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
# On Colab, install the package from the wheel that comes with the book.
import importlib.util
import sys

if "google.colab" in sys.modules and not importlib.util.find_spec("shorttext_core"):
    import re
    import subprocess
    from pathlib import Path

    from google.colab import files

    if not any(Path().glob("shorttext_core-*.whl")):
        files.upload()
    if not (wheels := sorted(Path().glob("shorttext_core-*.whl"), key=lambda file: file.stat().st_mtime)):
        raise RuntimeError(
            "No wheel was uploaded. Download it from this chapter's page, and run this cell again."
        )
    # A second copy is called "... (1).whl", which pip refuses.
    wheel = wheels[-1].replace(re.sub(r"\s*\(\d+\)", "", wheels[-1].name))
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", wheel], check=True)

# %% tags=["parameters"]
corpus_name = "stackoverflow"
n_texts = 4000  # the size of the random sample that the chapter works on
n_neighbours = 10
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(
    globals(), corpus_name=one_of(*NAMES), n_texts=integer(200), n_neighbours=integer(1), seed=integer()
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, use_style

use_style()
pd.set_option("display.max_colwidth", None)
corpus = load_corpus(corpus_name)
# The prose describes the default run, so cells check its claims on that run only.
settings = (corpus.name, n_texts, n_neighbours, seed)
is_default_run = settings == ("stackoverflow", 4000, 10, 0)

# %% [markdown]
# ## The task
#
# We are given $N$ texts $x_1, \dots, x_N$ and a number $K$. To **cluster** the texts is to assign each of them to one
# of $K$ groups, called clusters, so that texts about the same subject are in the same cluster.
#
# A benchmark corpus also records the true **class** $y_i$ of each text. The default corpus here is StackOverflow (Xu
# et al., 2015), in which a text is the title of a programming question and its class is the question's tag. A
# clustering method never sees the classes. We use them only afterwards, to measure how well a view or a method does.
#
# Methods for short-text clustering are usually evaluated on eight corpora. The table gives the statistics that we compute
# from their files and, in brackets, the values **quoted** from Table 7 of Li et al. (2024). The last column is the size of
# the largest class divided by the size of the smallest.

# %% tags=["hide-input"]
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.io.downloads import CorpusUnavailableError

quoted = {
    "agnews": (8000, 23, 4, 1),
    "search_snippets": (12340, 18, 8, 7),
    "stackoverflow": (20000, 9, 20, 1),
    "biomedical": (20000, 13, 20, 1),
    "googlenews_ts": (11109, 28, 152, 143),
    "googlenews_t": (11109, 6, 152, 143),
    "googlenews_s": (11109, 22, 152, 143),
    "tweet": (2472, 9, 89, 249),
}


def statistics(name):
    try:
        benchmark = load_benchmark(name)
    except CorpusUnavailableError:
        return ["not reached"] * 4
    sizes, words = np.bincount(benchmark.labels), np.mean([len(text.split()) for text in benchmark.texts])
    return [f"{sizes.sum():,}", f"{words:.1f}", f"{len(sizes)}", f"{sizes.max() / sizes.min():.0f}"]


pd.DataFrame(
    [
        [f"{ours} ({theirs:,})" for ours, theirs in zip(statistics(name), quoted[name], strict=True)]
        for name in quoted
    ],
    index=list(quoted),
    columns=["texts (quoted)", "mean words", "classes", "largest / smallest"],
)

# %% [markdown]
# Two of the GoogleNews files have one text fewer than Li et al. report, and the mean lengths differ slightly because they
# depend on what counts as a word. The corpora are of two kinds. Some have a few classes of similar size, and the others have
# many classes whose sizes differ a hundredfold. A method has to work on both kinds without being told which kind it has been
# given.
#
# This chapter works on a random sample of one corpus. Some of the files are sorted by class, so we shuffle the texts first.

# %%
rng = np.random.default_rng(seed)
sample = rng.permutation(len(corpus.texts))[:n_texts]
texts = [corpus.texts[row] for row in sample]

present, y = np.unique(corpus.labels[sample], return_inverse=True)
class_names = np.array(corpus.label_names)[present]
N, K = len(texts), len(class_names)

say(f"The sample has {N:,} texts of `{corpus.name}` in {K} classes. It begins with these.")
pd.DataFrame({"text": texts[:5], "class": class_names[y[:5]]})

# %% [markdown]
# ## The first view: count the words
#
# Fix a **vocabulary** of $V$ words, and let $c_{iw}$ be the number of times that word $w$ occurs in text $x_i$. The
# row of counts $(c_{i1}, \dots, c_{iV})$ is the text's **bag of words**. It records which words occur and ignores
# their order.
#
# Raw counts are misleading in three ways, and **TF-IDF** (term frequency times inverse document frequency) corrects
# each of them.
#
# **A word that occurs twice is not twice the evidence.** We therefore damp the count with a logarithm, which gives the
# *term frequency*:
#
# $$
# \mathrm{tf}_{iw} = \begin{cases} 1 + \log c_{iw} & \text{if } c_{iw} > 0, \\ 0 & \text{otherwise.} \end{cases}
# $$
#
# **A word that occurs in every text says little about any of them.** Let $d_w$ be the number of texts that contain word $w$.
# A text picked at random contains the word with probability $d_w / N$. The *information* in an event is minus the logarithm
# of its probability, here $\log(N / d_w)$, so a rarer word carries more information. The *inverse document frequency* is a
# smoothed form of this quantity. Adding 1 to $N$ and to $d_w$ prevents a division by zero, and adding 1 to the logarithm
# keeps the weight positive:
#
# $$
# \mathrm{idf}_w = 1 + \log \frac{1 + N}{1 + d_w}.
# $$
#
# **A longer text has larger counts, whatever its subject.** We therefore multiply the term frequency by the inverse document
# frequency, and scale each text's row to unit length. The result is the **TF-IDF vector** $t_i$, whose entries are
#
# $$
# t_{iw} = \frac{\mathrm{tf}_{iw} \, \mathrm{idf}_w}{\sqrt{\sum_{v=1}^{V} (\mathrm{tf}_{iv} \, \mathrm{idf}_v)^2}}.
# $$

# %%
from shorttext_core.text.tokens import tokenize
from shorttext_core.text.words import Vocabulary


def tfidf_by_hand(texts, words):
    column_of = {word: column for column, word in enumerate(words)}
    counts = np.zeros((len(texts), len(words)))
    for row, text in enumerate(texts):
        for word in tokenize(text):
            if word in column_of:
                counts[row, column_of[word]] += 1

    occurs = counts > 0
    tf = occurs * (1 + np.log(counts.clip(min=1)))
    idf = 1 + np.log((1 + len(texts)) / (1 + occurs.sum(axis=0)))
    length = np.linalg.norm(tf * idf, axis=1, keepdims=True)
    return tf * idf / np.where(length > 0, length, 1)  # a row of zeros stays zero


# %% [markdown]
# The function `tokenize` lower-cases a text and splits it into words. The Python class `Vocabulary` chooses the words to
# count, and leaves out very common **stop words** such as "the" and "is". We first try four made-up titles, so that the whole
# matrix of TF-IDF vectors is small enough to look at.

# %%
titles = {
    "A": "Magento checkout page is slow",
    "B": "Speed up a sluggish shopping cart",
    "C": "Magento cron job fails",
    "D": "Drupal cron job fails",
}
toy_texts = list(titles.values())
toy_words = Vocabulary.from_texts(toy_texts, min_texts=1).words
toy_t = tfidf_by_hand(toy_texts, toy_words)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7, 2.5))
sns.heatmap(
    pd.DataFrame(toy_t, index=list(titles), columns=toy_words),
    mask=toy_t == 0, annot=True, fmt=".2f", annot_kws={"size": 8}, cmap="Blues", vmin=0, vmax=1,
    cbar=False, linewidths=0.5, linecolor="0.85", ax=ax,
)  # fmt: skip
ax.set(xlabel="Word", ylabel="Title", title="TF-IDF vectors of the four titles (blank is zero)")
ax.tick_params(axis="y", rotation=0)
plt.setp(ax.get_xticklabels(), rotation=40, ha="right")
show_figure(
    "The TF-IDF vectors $t_i$ of the four titles, one in each row. No word has a weight in both row A and "
    "row B.",
    "A heat map of four titles by their words, with most cells blank.",
)

# %% [markdown]
# In row D, "drupal" has a larger weight than "cron", because "drupal" occurs in one title and "cron" occurs in two. Now look
# at rows A and B. The two titles describe the same problem, yet no column is filled in both.
#
# This matters because of how we compare texts. Our measure of similarity is the **cosine** of the angle between two
# vectors, which for unit vectors is their dot product:
#
# $$
# t_i^\top t_j = \sum_{w=1}^{V} t_{iw} \, t_{jw}.
# $$
#
# A term of this sum is zero unless both texts contain word $w$. Texts with no word in common therefore have a
# similarity of exactly zero, however close their meanings are.
#
# For the real sample, the vocabulary keeps the words that occur in at least two texts, up to the 2,048 most frequent. A word
# that occurs in only one text could not link that text to any other. The book's package, `shorttext_core`, stores only the
# non-zero entries of the matrix, and we check that it computes the same numbers as our function.

# %%
vocabulary = Vocabulary.from_texts(texts)
t = tfidf_by_hand(texts, vocabulary.words)
t_sparse = vocabulary.tfidf(texts)
assert np.allclose(t, t_sparse.toarray(), atol=1e-6)

words_per_text = (t > 0).sum(axis=1)
say(
    f"The vocabulary has $V$ = {t.shape[1]:,} words. The median text contains "
    f"{np.median(words_per_text):.0f} of them, and {(t == 0).mean():.1%} of the matrix "
    f"is zero. There are {(words_per_text == 0).sum()} texts that contain none of them."
)

# %% [markdown]
# ## What shortness does
#
# A matrix whose entries are mostly zero is called **sparse**. Long documents give sparse matrices too, so why are
# short texts harder? A simple probabilistic model shows the reason.
#
# Suppose that each text of a class consists of $n$ words drawn independently from a distribution $\phi$, which gives word $w$
# the probability $\phi_w$. Take two such texts, and choose one position in each. Both positions hold word $w$ with
# probability $\phi_w^2$, so they hold the same word with probability $\kappa = \sum_w \phi_w^2$. There are $n^2$ pairs of
# positions, so on average $n^2 \kappa$ pairs match. The texts share a word if at least one pair matches. The probability that
# at least one of several events happens is at most the sum of their probabilities, so
#
# $$
# \Pr(\text{the texts share a word}) \le n^2 \kappa .
# $$
#
# The evidence that two texts are related is thus proportional to the *square* of their length. If a class uses 500 words
# equally often, then $\kappa = 1/500$. Two documents of 100 words have $n^2 \kappa = 20$ matching pairs on average, whereas
# two titles of 5 words share a word at most one time in twenty. Most titles of this class look unrelated to one another.
#
# Real words are not independent draws, so let us measure the effect with a simple test. In each trial we take a text, a
# second text of the same class and a third text of another class. TF-IDF is right if the first text is more similar to the
# second than to the third, and wrong if it is less similar. If the two cosines are equal, the trial is a tie. To isolate the
# effect of length, we repeat the test on longer documents, each of which is made by joining several texts of one class.

# %%
members = [np.flatnonzero(y == k) for k in range(K)]
testable = y[np.bincount(y)[y] >= 2]  # leaves out the classes with a single text


def random_triple(n_joined):
    """Two documents of one class, made from different texts, and one of another class."""
    k = rng.choice(testable)
    halves = np.array_split(rng.permutation(members[k]), 2)
    pools = [*halves, members[rng.choice(y[y != k])]]
    return [" ".join(texts[row] for row in rng.choice(pool, n_joined)) for pool in pools]


def outcomes(n_joined, n_trials=500):
    triples = [random_triple(n_joined) for _ in range(n_trials)]
    first, same, other = map(vocabulary.tfidf, zip(*triples, strict=True))
    margin = first.multiply(same - other).sum(axis=1)  # the difference of the two cosines
    trials = {"right": margin > 0, "tie": margin == 0, "wrong": margin < 0}
    return {outcome: happened.mean() for outcome, happened in trials.items()}


by_length = pd.DataFrame({n_joined: outcomes(n_joined) for n_joined in (1, 2, 4, 8, 16)}).T
if is_default_run:
    assert by_length.loc[1, "tie"] > 5 * by_length.loc[1, "wrong"]
    assert by_length.loc[16, "tie"] < 0.01

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.1), width_ratios=(1, 1.15))
sns.histplot(words_per_text, discrete=True, stat="percent", color=ORANGE, alpha=1, edgecolor="white", ax=left)
left.set(xlabel="Vocabulary words in a text", ylabel="Texts (%)", title="Number of words in a text")
left.xaxis.get_major_locator().set_params(integer=True)
(100 * by_length).plot.bar(stacked=True, color=[GREEN, "0.8", RED], width=0.75, rot=0, ax=right)
right.set(xlabel="Texts joined into each document", ylabel="Trials (%)", title="Outcome of the test")
right.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True, handlelength=1)
show_figure(
    "Left: a text contains only a few words of the vocabulary. Right: the ties (grey), in which TF-IDF "
    "rates a text of the same class and a text of another class as equally similar, become rarer as the "
    "documents grow.",
    "A histogram of vocabulary words in a text, and stacked bars of right, tied and wrong trials for "
    "documents of 1 to 16 texts.",
)

single, joined = by_length.loc[1], by_length.loc[16]
conclude(
    corpus,
    f"On single texts TF-IDF is right in {single['right']:.0%} of the trials and wrong in "
    f"{single['wrong']:.0%}. The other {single['tie']:.0%} are ties. On documents of 16 texts it is right in "
    f"{joined['right']:.0%}, with the same classes and the same vocabulary.",
)

# %% [markdown]
# A tie nearly always means that both cosines are zero, so that the view has no evidence either way. This lack of
# evidence is the usual way in which word counts fail on short texts, and it disappears as the texts grow longer.
#
# There are two remedies, and the book covers both. We can make the texts longer by having a language model continue
# them, which is the subject of [chapter 7](07_imagination.ipynb) and [chapter 8](08_lcsntm.ipynb). Or we can bring in
# outside knowledge of which words are related, as we do next.
#
# ## The second view: ask a pretrained encoder
#
# An **encoder** is a neural network that has been *pretrained* on a large body of text, such as the transformer network BERT
# (Devlin et al., 2019). It splits a text $x_i$ into **tokens**, which are words or pieces of words, and returns a vector
# $s_{ij}$ for the token at each position $j$. That vector depends on the whole text, and not only on the token at that
# position.
#
# We want one vector for the whole text, so we average the vectors of its tokens. This is called **mean pooling**. Texts are
# encoded in batches, and the shorter ones are *padded* with filler tokens to a common length $J$. The padding must be left
# out of the average. Let the **mask** $m_{ij}$ be 1 where position $j$ of text $i$ holds a real token, and 0 where it holds
# padding. The text's **embedding** $b_i$ is the masked mean, scaled to unit length:
#
# $$
# \bar{s}_i = \frac{\sum_{j=1}^{J} m_{ij} \, s_{ij}}{\sum_{j=1}^{J} m_{ij}},
# \qquad
# b_i = \frac{\bar{s}_i}{\lVert \bar{s}_i \rVert}.
# $$
#
# A *sentence* encoder (Reimers and Gurevych, 2019) has been trained further on pairs of related texts, so that related
# texts get embeddings with a high cosine. We use all-MiniLM-L6-v2, a MiniLM model (Wang et al., 2020) that is small
# enough for a laptop.

# %%
import torch

from shorttext_core.text.encoders import DEFAULT_ENCODER, embed
from shorttext_core.text.pretrained import load_pretrained

tokenizer = load_pretrained("AutoTokenizer", DEFAULT_ENCODER)
transformer = load_pretrained("AutoModel", DEFAULT_ENCODER)


@torch.no_grad()
def embed_by_hand(texts):
    options = {"padding": True, "truncation": True, "max_length": 128}
    batch = tokenizer(texts, return_tensors="pt", **options)
    s = transformer(**batch).last_hidden_state  # texts × positions × dimensions
    m = batch["attention_mask"].unsqueeze(-1)  # texts × positions × 1
    mean = (m * s).sum(dim=1) / m.sum(dim=1)
    return (mean / mean.norm(dim=1, keepdim=True)).numpy()


# %% [markdown]
# The package's function `embed` does the same for a whole corpus. It puts texts of similar length in the same batch,
# so that less work is spent on padding, and it caches its results on disk. An embedding is a **dense** vector: nearly
# all of its entries are non-zero, and no entry stands for a particular word.

# %%
b = embed(texts)
assert np.allclose(embed_by_hand(texts[:32]), b[:32], atol=1e-4)
say(f"The embedding of each text is a vector of {b.shape[1]} numbers.")

# %% [markdown]
# The next figure shows the cosines between the four made-up titles in both views.

# %% tags=["hide-input"]
toy_b = embed_by_hand(toy_texts)
fig, axes = plt.subplots(1, 2, figsize=(7.4, 2.7), sharey=True)
for ax, name, vectors, colours in zip(
    axes, ("TF-IDF", "Embedding"), (toy_t, toy_b), ("Oranges", "Blues"), strict=True
):
    sns.heatmap(
        vectors @ vectors.T, annot=True, fmt=".2f", cmap=colours, vmin=0, vmax=1, cbar=False, linewidths=1,
        xticklabels=list(titles), yticklabels=[f"{text}   {key}" for key, text in titles.items()], ax=ax,
    )  # fmt: skip
    ax.set(title=f"{name} cosine", xlabel="Title")
    ax.tick_params(length=0)
show_figure(
    "The cosines between the four titles in each view. Only the embedding finds title A similar to its "
    "paraphrase, title B.",
    "Two four-by-four heat maps of cosines, by TF-IDF and by embedding.",
)

cosine = pd.DataFrame(toy_b @ toy_b.T, index=list(titles), columns=list(titles))
assert cosine.loc["A", "B"] > cosine.loc["A", "D"] and cosine.loc["C", "D"] > 0.8
say(
    f"Titles A and B have no word in common, but their embeddings have a cosine of {cosine.loc['A', 'B']:.2f}. "
    f"The embedding of A has a cosine of {cosine.loc['A', 'C']:.2f} with that of C, which names the same "
    f"product, and of {cosine.loc['A', 'D']:.2f} with that of D, which names another product."
)

# %% [markdown]
# Read the first row of each panel. The encoder recognises B as a paraphrase of A, whereas TF-IDF finds no similarity between
# them. Now consider C and D, which differ only in the name of the product. Magento and Drupal have different tags on
# StackOverflow, so that name decides the class. TF-IDF links A to C, which names the same product, and not to D. The encoder
# treats C and D as nearly the same text, and gives little weight to the product that they name.
#
# Why does the encoder overlook the name? In TF-IDF a name has a column of its own, however obscure it is. The encoder, on the
# other hand, has a fixed list of tokens that was chosen on general text, and it must spell a specialist's word from several
# pieces. The table shows the most frequent words of our sample that are not in that list. The sign `##` marks a piece that
# continues a word.

# %%
pieces = {word: tokenizer.tokenize(word) for word in vocabulary.words}
split_words = [word for word in vocabulary.words if len(pieces[word]) > 1][:6]
spellings = [" ".join(pieces[word]) for word in split_words]
pd.DataFrame({"word": split_words, "the encoder's tokens": spellings})

# %% [markdown]
# Splitting a word is not a fault in itself, because an encoder can learn what a sequence of pieces means. But encoders often
# represent rare words poorly (Schick and Schütze, 2020), and in a specialised corpus the rare words may be the ones that name
# the topics. Li et al. (2024) start from this observation. The weakness should be harder than usual to find in our encoder,
# whose training texts included questions from StackExchange, the family of sites to which StackOverflow belongs. The encoder
# should therefore know this corpus's words unusually well.
#
# ## What each view sees
#
# A view is useful for clustering if the texts that it places close together belong to the same class. Let
# $\mathcal{N}_i$ be the set of the $L$ **nearest neighbours** of text $i$, that is, the $L$ other texts with the
# highest cosine to it. The text's **neighbour precision** is the fraction of these neighbours that are in its class:
#
# $$
# \mathrm{precision}_i = \frac{1}{L} \sum_{j \in \mathcal{N}_i} \mathbf{1}[y_j = y_i],
# $$
#
# where $\mathbf{1}[\cdot]$ is 1 if the statement in the brackets is true and 0 otherwise. This measure involves no
# clustering algorithm, so it evaluates the view alone.

# %%
from shorttext_core.graphs.neighbours import nearest_neighbours

L = min(n_neighbours, N - 1)


def neighbour_cosines_by_hand(vectors, i):
    cosines = np.delete(vectors @ vectors[i], i)  # a text is not its own neighbour
    return np.sort(cosines)[::-1][:L]


neighbours_t, cosines_t = nearest_neighbours(t_sparse, L)
neighbours_b, cosines_b = nearest_neighbours(b, L)
for i in range(20):
    assert np.allclose(neighbour_cosines_by_hand(t, i), cosines_t[i], atol=1e-5)
    assert np.allclose(neighbour_cosines_by_hand(b, i), cosines_b[i], atol=1e-5)

# %% [markdown]
# The function `nearest_neighbours` returns the row numbers of each text's neighbours, nearest first, and their cosines. If
# fewer than $L$ texts share a word with text $i$, it fills the remaining places of the TF-IDF neighbours with $-1$. We count
# those places as wrong neighbours.


# %%
def precision(neighbours):
    return ((y[neighbours] == y[:, None]) & (neighbours >= 0)).mean(axis=1)


precision_t, precision_b = precision(neighbours_t), precision(neighbours_b)
chance = (np.bincount(y)[y] - 1).mean() / (N - 1)
conclude(
    corpus,
    f"With $L$ = {L}, the mean precision is **{precision_t.mean():.0%}** for TF-IDF "
    f"and **{precision_b.mean():.0%}** for the embedding. "
    f"Neighbours picked at random would score {chance:.0%}.",
)

# %% [markdown]
# If we had to keep only one view, these two means would decide which. But a mean can hide large differences between
# classes, so let us compute the precision for each class.

# %% tags=["hide-input"]
per_text = pd.DataFrame({"TF-IDF": precision_t, "Embedding": precision_b})
largest = np.argsort(-np.bincount(y), kind="stable")[:20]
by_class = 100 * per_text.groupby(y).mean().loc[largest]
lead_of_tfidf = (by_class["TF-IDF"] - by_class["Embedding"]).sort_values()
by_class = by_class.loc[lead_of_tfidf.index]

fig, ax = plt.subplots(figsize=(6.4, 1.1 + 0.2 * len(by_class)))
rows = class_names[by_class.index]
ax.hlines(rows, by_class["TF-IDF"], by_class["Embedding"], color="0.8", zorder=0)
ax.scatter(by_class["TF-IDF"], rows, color=ORANGE, marker="s", label="TF-IDF", clip_on=False)
ax.scatter(by_class["Embedding"], rows, color=BLUE, label="Embedding", clip_on=False)
ax.set(xlim=(0, 100), xlabel="Mean neighbour precision (%)", ylabel="Class")
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
show_figure(
    "The neighbour precision of each class, sorted by the advantage of TF-IDF over the embedding. Where "
    "the square lies to the right of the circle, TF-IDF does better than the embedding.",
    "A dot plot with a row for each class, a square for TF-IDF and a circle for the embedding.",
)

if is_default_run:
    assert lead_of_tfidf.min() < 0 < lead_of_tfidf.max()  # each view wins some classes
won = [f"`{name}`" for name in class_names[lead_of_tfidf.index[lead_of_tfidf > 0]][::-1]]
conclude(
    corpus,
    f"Of the {len(by_class)} largest classes, the embedding is ahead in {(lead_of_tfidf < 0).sum()} and TF-IDF "
    f"in {len(won)}{': ' if won else ''}{', '.join(won)}. Across these classes the embedding's precision runs from "
    f"{by_class['Embedding'].min():.0f}% to {by_class['Embedding'].max():.0f}%, and that of TF-IDF from "
    f"{by_class['TF-IDF'].min():.0f}% to {by_class['TF-IDF'].max():.0f}%.",
)

# %% [markdown]
# Neither view is better for every class. Counting treats all words alike, whereas an encoder knows some subjects far
# better than others.
#
# Individual texts show why each view fails. For each view, we look at the texts whose nearest neighbour is in the right class
# in that view but not in the other. Among those we take the three with the largest difference in precision, at most one from
# each class, and print each text with its class in brackets. These are extreme cases, chosen to make the cause visible.


# %%
def describe(row):
    if row < 0:
        return "(no text shares a word with it)"
    return f"{texts[row]} [{class_names[y[row]]}]"


def clearest_wins(winner, loser):
    decided = np.flatnonzero(precision(winner[:, :1]) > precision(loser[:, :1]))
    gap = precision(winner) - precision(loser)
    ranked = decided[np.argsort(-gap[decided], kind="stable")]
    chosen = pd.Series(y)[ranked].drop_duplicates().index[:3]
    examples = [(i, neighbours_t[i, 0], neighbours_b[i, 0]) for i in chosen]
    columns = ["text", "nearest by TF-IDF", "nearest by embedding"]
    return pd.DataFrame(examples, columns=columns).map(describe)


# %% [markdown]
# ### Where the embedding wins

# %%
clearest_wins(neighbours_b, neighbours_t)

# %% [markdown]
# Look for the word that each text shares with its TF-IDF neighbour. If there is such a word, it tends to be an incidental
# one. The word that reveals the text's class is either too rare to be in the vocabulary or one of several ways to say the
# same thing, so only the encoder can connect the text with others of its class.
#
# ### Where TF-IDF wins

# %%
clearest_wins(neighbours_t, neighbours_b)

# %% [markdown]
# In these texts one keyword tends to decide the class, and TF-IDF matches that keyword. The encoder averages the
# keyword with all the other tokens, so its nearest neighbour may be a similar question about a different subject.
#
# ### Both views at once
#
# Since the views fail on different texts, it is natural to combine them. Give TF-IDF a weight $\alpha$ between 0 and 1, and
# the embedding the weight $1 - \alpha$. Scale each vector by the square root of its weight, and *concatenate* the two, that
# is, join them end to end:
#
# $$
# u_i = \big(\sqrt{1 - \alpha} \; b_i, \ \sqrt{\alpha} \; t_i\big).
# $$
#
# The dot product of two concatenated vectors is the sum of the dot products of their parts, so the similarity of two texts
# becomes a weighted mean of their two cosines:
#
# $$
# u_i^\top u_j = (1 - \alpha) \, b_i^\top b_j + \alpha \, t_i^\top t_j .
# $$
#
# For comparison we also compute the precision of an *oracle*, which looks at the true classes and picks the better of
# the two views for each text. No real method can do that, but the oracle shows how much information the two views
# contain between them.

# %%
alphas = np.linspace(0, 1, 11)
graphs = [nearest_neighbours([b, t_sparse], L, [1 - a, a])[0] for a in alphas]
mixed = np.array([precision(graph).mean() for graph in graphs])
oracle = np.maximum(precision_t, precision_b).mean()
if is_default_run:
    assert mixed.max() - mixed[0] < (oracle - mixed[0]) / 2

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 3.2))
ax.axhline(100 * oracle, color=GREY, linestyle="--", label="Oracle: the better view for each text")
ax.plot(alphas, 100 * mixed, color=GREEN, marker=".", label="Mixed cosine")
ax.plot(0, 100 * mixed[0], "o", color=BLUE, markersize=8, label="Embedding alone")
ax.plot(1, 100 * mixed[-1], "s", color=ORANGE, markersize=8, label="TF-IDF alone")
ax.set(xlabel=r"Weight of TF-IDF, $\alpha$", ylabel="Mean neighbour precision (%)")
ax.legend()
show_figure(
    "The neighbour precision as the weight moves from the embedding (left) to TF-IDF (right). The most that "
    "a single weight can gain is the height of the peak above the better end of the curve.",
    "A curve of precision against the weight of TF-IDF, with a dashed horizontal line for the oracle.",
)

conclude(
    corpus,
    f"The better single view scores {max(mixed[0], mixed[-1]):.1%}, and equal weights score {mixed[5]:.1%}. "
    f"The peak of the curve is {mixed.max():.1%}, at $\\alpha$ = {alphas[mixed.argmax()]:.1f}. "
    f"The oracle scores {oracle:.1%}.",
)

# %% [markdown]
# The best weight improves on the embedding by less than half as much as the oracle does. Even this gain is optimistic,
# because we needed the true classes to find the peak. For the same reason, we will not use the peak to choose $\alpha$. The
# gain is small because one weight applies to all texts: a larger $\alpha$ helps the texts that need TF-IDF, but tends to harm
# the others.
#
# ## Scoring a clustering
#
# Neighbour precision evaluates a view. To evaluate a finished clustering, we compare each text's cluster $\hat{y}_i$
# with its class $y_i$. We cannot simply test whether they are equal, because the numbering of the clusters is
# arbitrary: if we swap the numbers of two clusters, the clustering is still the same. Both of our scores therefore
# start from the **contingency table**, whose entry $n_{kl}$ is the number of texts of class $k$ in cluster $l$. Here
# is the table for a made-up clustering of ten texts.


# %%
def contingency(classes, clusters):
    table = np.zeros((max(classes) + 1, max(clusters) + 1), dtype=int)
    np.add.at(table, (classes, clusters), 1)
    return table


toy_classes = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]
toy_clusters = [2, 2, 2, 0, 0, 0, 0, 1, 1, 2]
toy_table = contingency(toy_classes, toy_clusters)
pd.DataFrame(toy_table).add_prefix("cluster ").add_prefix("class ", axis=0)

# %% [markdown]
# ### Accuracy
#
# In this table, cluster 2 is evidently class 0 under another number. **Clustering accuracy** (ACC) pairs each class $k$ with
# a cluster $\sigma(k)$, using no cluster twice, and counts the fraction of the texts that lie in the cluster paired with
# their class. Of all the possible pairings, it takes the one that makes this fraction largest:
#
# $$
# \mathrm{ACC} = \max_{\sigma} \frac{1}{N} \sum_{k=1}^{K} n_{k \sigma(k)} .
# $$
#
# The maximum is over all $K!$ one-to-one pairings $\sigma$. With three classes we can try all six pairings, but with
# twenty classes there are far too many. Fortunately this is the *assignment problem*, which can be solved exactly in
# about $K^3$ steps. The package calls SciPy's solver for it.

# %%
from itertools import permutations

from shorttext_core.metrics import clustering_accuracy, nmi


def accuracy_by_hand(table):
    classes = range(len(table))
    matched = [table[classes, sigma].sum() for sigma in permutations(classes)]
    return max(matched) / table.sum()


toy_accuracy = accuracy_by_hand(toy_table)
assert np.isclose(toy_accuracy, clustering_accuracy(toy_classes, toy_clusters))
say(f"The made-up clustering has an ACC of {toy_accuracy:.2f}.")

# %% [markdown]
# ### Normalised mutual information
#
# ACC is strict: if a class is split into two perfectly pure halves, one half counts as wrong. The second score is more
# lenient. It measures how much a text's cluster tells us about its class.
#
# Pick a text at random, and call its class $Y$ and its cluster $\hat{Y}$. Their joint distribution is
# $P_{kl} = n_{kl} / N$. The row sums $P_{k \cdot}$ are the distribution of $Y$, and the column sums $P_{\cdot l}$ are
# the distribution of $\hat{Y}$. The **entropy** of a distribution measures how uncertain its outcome is. With the
# convention $0 \log 0 = 0$, the three entropies are
#
# $$
# \begin{aligned}
# H(Y) &= -\textstyle\sum_k P_{k \cdot} \log P_{k \cdot}, \\
# H(\hat{Y}) &= -\textstyle\sum_l P_{\cdot l} \log P_{\cdot l}, \\
# H(Y, \hat{Y}) &= -\textstyle\sum_{k, l} P_{kl} \log P_{kl}.
# \end{aligned}
# $$
#
# Once we are told the cluster, the remaining uncertainty about the class is $H(Y, \hat{Y}) - H(\hat{Y})$. The **mutual
# information** is the amount by which the uncertainty has dropped from $H(Y)$:
#
# $$
# I(Y; \hat{Y}) = H(Y) + H(\hat{Y}) - H(Y, \hat{Y}).
# $$
#
# The mutual information is zero when the cluster and the class are independent, and it cannot exceed $H(Y)$ or $H(\hat{Y})$.
# Used as a score, it would reward a useless clustering: if every text has a cluster of its own, the cluster determines the
# class, and the mutual information reaches its maximum. Dividing by the mean of $H(Y)$ and $H(\hat{Y})$ penalises needless
# clusters, and gives a score between 0 and 1, the **normalised mutual information** (NMI):
#
# $$
# \mathrm{NMI} = \frac{2 \, I(Y; \hat{Y})}{H(Y) + H(\hat{Y})}.
# $$


# %%
def entropy(p):
    return -(p[p > 0] * np.log(p[p > 0])).sum()


def nmi_by_hand(table):
    joint = table / table.sum()
    h_class, h_cluster = entropy(joint.sum(axis=1)), entropy(joint.sum(axis=0))
    return 2 * (h_class + h_cluster - entropy(joint)) / (h_class + h_cluster)


assert np.isclose(nmi_by_hand(toy_table), nmi(toy_classes, toy_clusters))
say(f"The made-up clustering has an NMI of {nmi_by_hand(toy_table):.2f}.")

# %% [markdown]
# ### A first baseline
#
# We can now cluster the texts and score the result. **K-Means** places $K$ centres and then repeats two steps: it assigns
# each text to its nearest centre, and it moves each centre to the mean of its texts. K-Means measures Euclidean distances,
# but for unit vectors $\lVert b_i - b_j \rVert^2 = 2 - 2 \, b_i^\top b_j$, so the distance and the cosine agree about which
# texts are close. The result depends on the initial centres, so we run K-Means from five random initialisations and report
# the mean and the standard deviation (sd). We also score two meaningless clusterings, to see what each score gives to a
# method that has learned nothing.

# %%
from sklearn.cluster import KMeans


def k_means(vectors, run):
    return KMeans(K, n_init=1, random_state=seed + run).fit_predict(vectors)


both = np.hstack([b, t], dtype=np.float32) * 0.5**0.5  # concatenated, with equal weights
views = {"TF-IDF": t_sparse, "Embedding": b, "Both views": both}
clusterings = {name: [k_means(views[name], run) for run in range(5)] for name in views}
clusterings["Random clusters"] = [rng.integers(K, size=N) for _ in range(5)]
clusterings["One cluster for each text"] = [np.arange(N)]

# %% tags=["hide-input"]
from IPython.display import display


def mean_and_sd(score, runs):
    values = [100 * score(y, clusters) for clusters in runs]
    return np.mean(values), np.std(values)


scores = pd.DataFrame(
    [(*mean_and_sd(clustering_accuracy, runs), *mean_and_sd(nmi, runs)) for runs in clusterings.values()],
    index=list(clusterings),
    columns=["ACC (%)", "ACC sd", "NMI (%)", "NMI sd"],
)
display(scores.round(1))
accuracy = scores["ACC (%)"]
if is_default_run:
    assert scores.loc["One cluster for each text", "NMI (%)"] > 50
conclude(
    corpus,
    f"Concatenating the views changes the mean ACC by {accuracy['Both views'] - accuracy['Embedding']:+.1f} "
    f"points compared with the embedding alone, and by {accuracy['Both views'] - accuracy['TF-IDF']:+.1f} points "
    "compared with TF-IDF alone. For scale, the standard deviation between initialisations is up to "
    f"{scores['ACC sd'][list(views)].max():.1f} points.",
)

# %% [markdown]
# The third row, K-Means on the concatenated vectors, is the obvious way to use both views. A more elaborate method has to
# beat this baseline, and also the better of the two single views.
#
# The last row shows that a clustering that has learned nothing can still have a respectable NMI. You should therefore
# compare NMI only between clusterings with similar numbers of clusters, and read it together with ACC.
#
# A score says how much went wrong, and the contingency table shows what went wrong. The next figure draws the tables
# of the first K-Means run in each view. The clusters are sorted by the pairing that ACC finds, so a perfect clustering
# would fill only the diagonal.

# %% tags=["hide-input"]
from scipy.optimize import linear_sum_assignment

fig, axes = plt.subplots(1, 2, figsize=(7.4, 4.1), sharey=True)
shown = lead_of_tfidf.index[::-1]
for ax, name, colours in zip(axes, ("TF-IDF", "Embedding"), ("Oranges", "Blues"), strict=True):
    table = contingency(y, clusterings[name][0])
    table = np.pad(table, ((0, 0), (0, K - table.shape[1])))
    _, sigma = linear_sum_assignment(table, maximize=True)
    shares = 100 * table / table.sum(axis=1, keepdims=True)
    image = ax.imshow(shares[np.ix_(shown, sigma[shown])], cmap=colours, vmin=0, vmax=100, aspect="auto")
    ax.set(title=name, xlabel="Cluster, in the order of the classes", xticks=[])
    ax.set_yticks(range(len(shown)), class_names[shown], fontsize=8)
    fig.colorbar(image, ax=ax, location="bottom", shrink=0.8, label="Share of the class (%)")
axes[0].set_ylabel("Class")
show_figure(
    "How K-Means divides each class (a row) among the clusters (the columns), in each view. Colour away "
    "from the diagonal marks texts that ACC counts as wrong.",
    "Two heat maps of classes by clusters, for TF-IDF and for the embedding.",
)

biggest = {name: np.bincount(clusterings[name][0]).max() / N for name in views}
if is_default_run:
    assert biggest["TF-IDF"] > 2 * np.bincount(y).max() / N  # the catch-all cluster
conclude(
    corpus,
    f"The largest cluster holds {biggest['TF-IDF']:.0%} of the texts under TF-IDF and "
    f"{biggest['Embedding']:.0%} under the embedding. The largest class holds {np.bincount(y).max() / N:.0%}.",
)

# %% [markdown]
# Two kinds of error leave different patterns in these tables. A vertical stripe is a catch-all cluster. It collects texts of
# every class that contain no other cluster's keyword, as well as whole classes that got no centre of their own. Like the ties
# that we saw earlier, this cluster arises because TF-IDF has no evidence about many texts. A block of colour around the
# diagonal is a group of classes that the view cannot tell apart, so K-Means divides their texts along some other line.
#
# ## A map
#
# Finally, let us look at the two views directly. **t-SNE** (van der Maaten and Hinton, 2008) places each text on a
# plane so that its nearest neighbours stay near it. That is all that the map shows reliably: its axes, the sizes of
# its islands and the gaps between them have no meaning. We colour the three classes on which TF-IDF did best compared
# with the embedding, and the two on which it did worst.

# %%
from sklearn.manifold import TSNE

mapped = np.flatnonzero(words_per_text > 0)[:1500]  # a zero vector has no cosine
tsne = TSNE(metric="cosine", init="random", max_iter=750, random_state=seed)
maps = {
    "TF-IDF": tsne.fit_transform(t[mapped]),
    "Embedding": tsne.fit_transform(b[mapped]),
}

# %% tags=["hide-input"]
coloured = list(dict.fromkeys([*shown[:3], *shown[-2:]]))
fig, axes = plt.subplots(1, 2, figsize=(7.4, 4.1))
for ax, (name, points) in zip(axes, maps.items(), strict=True):
    ax.scatter(*points.T, s=5, color="0.85", linewidths=0, label="other classes")
    for k, colour, marker in zip(coloured, (RED, BLUE, GREEN, PURPLE, ORANGE), "os^Dv", strict=False):
        ax.scatter(*points[y[mapped] == k].T, s=12, color=colour, marker=marker, lw=0, label=class_names[k])
    ax.set(title=name, xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=1.8)
show_figure(
    "The same texts mapped by t-SNE from each view, with five classes in colour.",
    "Two scatter plots of texts, for TF-IDF and for the embedding, mostly grey with five classes marked.",
)

# %% [markdown]
# Follow one colour from the left panel to the right. Under TF-IDF, the texts that contain a class's keyword tend to
# form a tight group, and the rest of the class is scattered among the grey points. Under the embedding, some classes
# form an island of their own whether or not their texts contain a keyword, while other classes are mixed with their
# neighbours. So TF-IDF can separate classes that the embedding mixes, and the embedding can gather texts that TF-IDF
# scatters.
#
# This suggests that each view can correct the other, which is the idea behind COTC, the *co-training clustering* of Li et al.
# (2024). COTC keeps one model for each view, and each model teaches the other which texts are neighbours and which cluster
# each text is in. [Chapter 2](02_derivation.ipynb) turns this idea into an objective function.
#
# ## Summary
#
# - TF-IDF gives each word a column. It preserves rare keywords, but two texts with no word in common have a cosine of
#   zero.
# - The expected number of matching words is proportional to the square of the length, so word counts often give no
#   evidence about a pair of short texts.
# - A sentence embedding is the masked mean of a transformer's token vectors. It relates texts that share no word, but
#   it can blur the names that define a specialised topic.
# - Neighbour precision compares views without clustering. Computed for each class or each text, it shows where a view
#   fails.
# - ACC is the fraction of texts that are right under the best pairing of clusters with classes, and NMI measures the
#   information that clusters and classes share. The true classes are used only for such scores and to give $K$.
#
# ## History and further reading
#
# Spärck Jones (1972) proposed weighting a word by its rarity, and Manning et al. (2008) is the textbook on TF-IDF,
# K-Means and NMI. The first methods for short texts added words from an outside source such as Wikipedia (Banerjee et
# al., 2007), or gave each text a single topic in a mixture model (Yin and Wang, 2014).
#
# Later methods learned a representation of the texts. STC² (Xu et al., 2017) and Self-Train (Hadifar et al., 2019) start from
# word vectors (Mikolov et al., 2013), and Self-Train makes its cluster assignments more confident with the loss of deep
# embedded clustering (Xie et al., 2016). Among the methods that use transformers, SCCL (Zhang et al., 2021) adds contrastive
# learning to that loss, and RSTC (Zheng et al., 2023) replaces that loss by training on pseudo-labels. Chapter 2 explains
# both techniques. Each of these methods uses one view. COTC builds on RSTC and uses both views.
#
# ## Exercises
#
# **1.** A class has one keyword, which makes up a tenth of its words, and 900 other words that share the rest
# equally. Compute $\kappa$. How much of it comes from the keyword? For texts of five words, compare the bound
# $n^2 \kappa$ with the probability that both texts contain the keyword.
#
# <details><summary>Solution</summary>
#
# Each of the other words has probability $0.9 / 900 = 0.001$, so $\kappa = 0.1^2 + 900 \cdot 0.001^2 = 0.0109$. The
# keyword contributes $0.01$ of that, or about 92%. The bound is $25 \kappa \approx 0.27$. One text contains the
# keyword with probability $1 - 0.9^5 \approx 0.41$, and both do with probability $0.41^2 \approx 0.17$. So the texts
# with the keyword are all linked to one another, and the other 59% are linked to almost nothing. These are the tight
# group and the scattered points that we saw on the map.
#
# </details>
#
# **2.** In `embed_by_hand`, replace the masked mean by `s.mean(dim=1)`. Embed title A alone, and then in a batch with a much
# longer text. What goes wrong? And why can the package skip the masked mean's division by $\sum_j m_{ij}$?
#
# <details><summary>Solution</summary>
#
# Alone, the title has no padding and its embedding is unchanged. In the batch, the vectors at the padded
# positions, which are not zero, enter the mean. The embedding of a text then depends on which texts happen to be
# encoded with it. The division can be skipped because it multiplies $\bar{s}_i$ by a positive number, which the
# scaling to unit length removes again.
#
# </details>
#
# **3.** There are $K$ classes of equal size. A method splits each into two pure clusters of equal size. Find ACC
# and NMI, and evaluate them for $K = 20$.
#
# <details><summary>Solution</summary>
#
# Each class is paired with only one of its halves, so ACC is $1/2$. The entropies are $H(Y) = \log K$ and
# $H(\hat{Y}) = \log 2K$. The cluster determines the class, so $H(Y, \hat{Y}) = H(\hat{Y})$ and
# $I(Y; \hat{Y}) = \log K$. Hence
#
# $$
# \mathrm{NMI} = \frac{2 \log K}{\log K + \log 2K},
# $$
#
# which is about 0.90 for $K = 20$. When NMI is high and ACC is low, it is likely that whole classes were split or
# merged.
#
# </details>
#
# **4.** Show that giving each text a cluster of its own scores $\mathrm{NMI} = 2 H(Y) / (H(Y) + \log N)$, and
# check the last row of the table of scores.
#
# <details><summary>Solution</summary>
#
# There are $N$ equally likely clusters, so $H(\hat{Y}) = \log N$. As in exercise 3 the cluster determines
# the class, so $I(Y; \hat{Y}) = H(Y)$. Put both into the definition of NMI. To check:
#
# ```python
# h = entropy(np.bincount(y) / N)
# assert np.isclose(2 * h / (h + np.log(N)), nmi(y, np.arange(N)))
# ```
#
# </details>
#
# **5.** Rerun the chapter with `corpus_name = "googlenews_t"`, which holds news titles, and then with `"googlenews_ts"`,
# which adds a snippet of the article to each title. Before you do, predict what happens to the ties in the test of "What
# shortness does", and to the gap in precision between the two views.
#
# <details><summary>Solution</summary>
#
# Change the parameters cell, or run
#
# ```bash
# papermill notebooks/01_short_texts.ipynb out.ipynb -p corpus_name googlenews_ts
# ```
#
# The bound $n^2 \kappa$ predicts far fewer ties with the snippets, since $n$ is several times larger. A class in this corpus
# is one news story, whose texts repeat the same few names, so $\kappa$ is large as well. Both effects favour TF-IDF, so
# expect the gap to be narrower than on StackOverflow. The value of a view depends on the corpus, which is why a method should
# not fix the weight of each view in advance.
#
# </details>
