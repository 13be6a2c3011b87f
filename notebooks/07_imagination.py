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
# # Imagination
#
# *Run time: about two minutes on one CPU core. The first run downloads four small language models, 1.4 GB in all.*
#
# Read the headline "no tsunami but fifa's corruption storm rages on". You know at once that it is about football,
# although two of its words are about the weather and none is "football". You supplied the missing article yourself.
# Akash et al. (2023), whose example this is, propose to let a pretrained language model do the same: *imagine* a
# longer text around each short one, and hand that to a topic model.
#
# This chapter asks what the language model adds, and when it wanders off the subject. We write its decoding loop
# ourselves, meet the prompts that different models need, and measure the wandering twice: without labels, as you can
# on your own texts, and with them. Then we guard against it, and make the writing fast. [Chapter 8](08_lcsntm.ipynb)
# then builds the topic model.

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
corpus_name = "tagmynews"
generator = "flan-t5-small"  # whose drift is measured; another imagines the sample afresh
n_texts = 800  # the size of the sample
seed = 0  # draws the sample, and the texts that are generated live

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of, string
from shorttext_core.io.benchmarks import NAMES

check_parameters(
    globals(), corpus_name=one_of(*NAMES), generator=string, n_texts=integer(100), seed=integer()
)

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, RED, use_style
from shorttext_core import Imaginer
from shorttext_core._inputs import distinct_texts

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus(corpus_name)
# The prose describes this run, so it is the one on which cells check what the prose says.
is_default_run = (corpus.name, generator, n_texts, seed) == ("tagmynews", "flan-t5-small", 800, 0)

# %% [markdown]
# ## What is missing from a short text
#
# A topic model learns that two words belong together by meeting them in one text. A text of $n$ different words shows
# it $n(n-1)/2$ pairs: 10 pairs at five words, 190 at twenty. Making texts four times longer therefore gives about
# twenty times the evidence, provided that the new words are on the same subject.
#
# Write $x_i$ for the $i$-th short text and $y_i$ for its imagined *continuation*. The two, joined, are the *extended
# text*. Imagining a whole corpus takes minutes to hours, so the package ships the continuations that Flan-T5-small
# (Chung et al., 2022) wrote for TagMyNews, a corpus of news headlines. We work with a random sample of them.
# **Every continuation in this chapter is model-written: it is invented and unfiltered, and states no fact about
# anyone it names.**

# %%
from shorttext_book.experiments.imagined import load_continuations

rng = np.random.default_rng(seed)
rows = rng.permutation(distinct_texts(corpus.texts, warn=False).first_rows)[:n_texts]
texts, labels = [corpus.texts[row] for row in rows], corpus.labels[rows]

sample = replace(corpus, texts=texts, labels=labels)
continuations = load_continuations(sample, Imaginer(generator, verbose=False))
extended = [f"{x} {y}" for x, y in zip(texts, continuations, strict=True)]

pd.DataFrame({"short text": texts, "continuation": continuations}).head(3)

# %% [markdown]
# Do the new words help? Count how often two texts have at least one word in common, stop words aside. We would like
# that to become common for two texts of the same class, and to stay rare for two texts of different classes.

# %%
from shorttext_core.text.words import Vocabulary

same_class = labels[:, None] == labels
pairs = np.triu(np.ones_like(same_class), k=1)


def word_counts(documents):
    return Vocabulary.from_texts(documents, max_words=None, min_texts=1).counts(documents)


def pairs_that_share_a_word(documents):
    counts = word_counts(documents)
    share_a_word = (counts @ counts.T).toarray() > 0
    kinds = {"same class": same_class, "different classes": ~same_class}
    return {name: 100 * share_a_word[pairs & kind].mean() for name, kind in kinds.items()}


lengths = {"short": word_counts(texts).getnnz(axis=1), "extended": word_counts(extended).getnnz(axis=1)}
overlap = pd.DataFrame(
    {"short": pairs_that_share_a_word(texts), "extended": pairs_that_share_a_word(extended)}
)
if is_default_run:
    assert (overlap["extended"] > 2 * overlap["short"]).all()

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
sns.histplot(lengths, discrete=True, palette=[BLUE, ORANGE], linewidth=0, ax=left)
left.set(xlabel="different words in a text, stop words aside", ylabel="texts")
overlap.plot.bar(color=[BLUE, ORANGE], rot=0, ax=right)
right.set(xlabel="the two texts of a pair", ylabel="pairs that share a word (%)")
show_figure(
    "Imagination makes the texts longer (left), so more pairs share a word (right), whether or not they "
    "are of one class.",
    "Histograms of the number of different words in short and extended texts, and bars of the share of "
    "pairs with a word in common.",
)

before, after = overlap["short"], overlap["extended"]
say(
    f"The mean text grows from {lengths['short'].mean():.1f} to {lengths['extended'].mean():.1f} "
    f"different words. The share of same-class pairs that have a word in common goes from "
    f"{before.iloc[0]:.1f}% to {after.iloc[0]:.1f}%. That is the benefit. The price stands beside it: for pairs of "
    f"different classes the share goes from {before.iloc[1]:.1f}% to {after.iloc[1]:.1f}%, because the generator has "
    "favourite words that it uses on any subject."
)

# %% [markdown]
# ## How a language model writes
#
# ### The probability of a continuation
#
# Drop the index $i$ for a while. A language model cuts text into *tokens*, which are words or pieces of words from
# a fixed list. Let the continuation be $m$ tokens, $y = (y_1, \dots, y_m)$, and write $y_{<j}$ for those before the
# $j$-th. By the definition of conditional probability, the last token can be split off:
#
# $$
# p(y_1, \dots, y_m \mid x) = p(y_m \mid y_{<m}, x)\; p(y_1, \dots, y_{m-1} \mid x).
# $$
#
# The second factor has the form of the left side with one token fewer. Splitting it again and again leaves
#
# $$
# \begin{aligned}
# p(y \mid x) &= \prod_{j=1}^{m} p(y_j \mid y_{<j}, x), \\
# \log p(y \mid x) &= \sum_{j=1}^{m} \log p(y_j \mid y_{<j}, x).
# \end{aligned}
# $$
#
# Nothing has been assumed so far. The model's job is to supply the factors. Given $x$ and $y_{<j}$, it computes a
# score $s_v$, the *logit*, for each token $v$ of its list, and
#
# $$
# p(y_j = v \mid y_{<j}, x) = \frac{\exp s_v}{\sum_{v'} \exp s_{v'}}.
# $$
#
# Flan-T5 has an encoder, which reads a *prompt* that holds $x$, and a decoder, which writes $y$. Here are its logits.

# %%
from shorttext_core.text.pretrained import load_pretrained

tokenizer = load_pretrained("AutoTokenizer", "flan-t5-small")
model = load_pretrained("AutoModelForSeq2SeqLM", "flan-t5-small").requires_grad_(False)

headline = "no tsunami but fifa's corruption storm rages on"
prompt = tokenizer(f"Write an article with this title: {headline}", return_tensors="pt")
encoded_prompt = model.encoder(**prompt)


def next_logits(written):
    """The logit of every token, given the headline and the tokens written so far."""
    so_far = torch.tensor([[model.config.decoder_start_token_id, *written]])
    return model(encoder_outputs=encoded_prompt, decoder_input_ids=so_far).logits[0, -1]


# %% [markdown]
# We score a continuation of our own, one factor at a time. The library gives an independent check: its training loss
# is the mean of $-\log p(y_j \mid y_{<j}, x)$ over the $m$ tokens.

# %%
y = tokenizer("The president of the world football body is under pressure to resign.").input_ids
factors = torch.stack([next_logits(y[:j]).softmax(dim=0)[y[j]] for j in range(len(y))]).double()

loss = model(**prompt, labels=torch.tensor([y])).loss
assert np.isclose(factors.log().sum(), -len(y) * loss, rtol=1e-4)
say(f"The product of the {len(y)} factors is {factors.prod():.1e}. Their sum is {factors.sum():.2f}.")

# %% [markdown]
# **A correction to the paper.** Section 2.1 of Akash et al. (2023) prints the sum of the factors in place of their
# product. The sum is no probability: it grows with every token, and soon passes 1. What adds up is the logarithms.
#
# ### Choosing the next token
#
# The formula scores a continuation; *decoding* has to find one, among far too many to list. There are three usual ways.
#
# - **Greedy decoding** takes the likeliest token at each step. It is short-sighted, and small models soon loop.
# - **Beam search** keeps the $B$ likeliest unfinished continuations, extends each by every token, and again keeps the
#   best $B$. It finds likelier texts at $B$ times the cost, and has no randomness.
# - **Sampling** draws each token at random, which gives more varied words.
#
# Words are what we are after, so we sample, with two brakes. Only the $k$ tokens with the largest logits are
# candidates; number them so that $s_1 \ge s_2 \ge \dots \ge s_k$. And their logits are divided by a *temperature* $T$:
#
# $$
# \pi_v = \frac{\exp(s_v / T)}{\sum_{v'=1}^{k} \exp(s_{v'} / T)}, \qquad v = 1, \dots, k.
# $$
#
# To draw from $\pi$, form the running totals $F_v = \pi_1 + \dots + \pi_v$, with $F_0 = 0$. Take a number $u$
# uniformly from $[0, 1)$ and choose the first token with $F_v > u$. Token $v$ is chosen when $F_{v-1} \le u < F_v$,
# an interval of length $\pi_v$, so it has the right probability.


# %%
def candidates(logits, k, temperature):
    best = logits.topk(k)
    return best.indices, (best.values.double() / temperature).softmax(dim=0)


def draw(logits, u, k=20, temperature=0.7):
    tokens, pi = candidates(logits, k, temperature)
    return tokens[(pi.cumsum(dim=0)[:-1] <= u).sum()].item()


# %% tags=["hide-input"]
logits = next_logits(tokenizer("The", add_special_tokens=False).input_ids)
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5))
for temperature, colour in {0.3: GREEN, 0.7: BLUE, 1.5: ORANGE}.items():
    tokens, pi = candidates(logits, 20, temperature)
    left.plot(pi, "o-", markersize=3, color=colour, label=f"$T$ = {temperature}")
left.set(ylabel=r"probability $\pi_v$")
left.legend()

totals, u = candidates(logits, 20, 0.7)[1].cumsum(dim=0), 0.8
chosen = tokens.tolist().index(draw(logits, u))
right.bar(range(20), totals, color=[RED if v == chosen else BLUE for v in range(20)])
right.axhline(u, color="black", linestyle="--", linewidth=1)
right.text(-0.4, u + 0.02, f"$u$ = {u}")
right.set(ylabel="running total $F_v$ at $T$ = 0.7")
for axis in (left, right):
    axis.set_xticks(
        range(20), [tokenizer.decode(token) or "(space)" for token in tokens], rotation=90, size=8
    )
    axis.set_xlabel('candidate for the token after "The"')
show_figure(
    "On the left, a low temperature piles the probability on the first few candidates, and a high one "
    "spreads it. On the right is one draw: the red bar is the first to rise above $u$.",
    "Three falling curves of probability over twenty candidate tokens, and rising bars of their running "
    "total, crossed by a dashed line.",
)

# %% [markdown]
# Read the candidates themselves: words for disasters compete with words for politics. One draw, early on, can settle
# what the whole continuation is about.
#
# ### The loop
#
# A continuation needs one $u$ for each token. The usual source is one random stream for the whole run, but then a
# text's continuation depends on how many numbers were drawn before it: on the order of the corpus, the size of the
# batches, and whether the run was interrupted. So we give each text a stream of its own, seeded by the text's hash.
#
# Two bans complete the loop. The model may not write its end-of-text token, so that every continuation has the full
# length. And no run of three tokens may occur twice, which breaks loops. A logit of $-\infty$ bans a token.

# %%
from shorttext_core.io.cache import text_hash


def write(seed):
    stream = np.random.default_rng([seed, int(text_hash(headline), 16)])
    written = []
    for u in stream.random(32):
        logits = next_logits(written)
        repeats = [written[j + 2] for j in range(len(written) - 2) if written[j : j + 2] == written[-2:]]
        logits[[tokenizer.eos_token_id, *repeats]] = -torch.inf
        written.append(draw(logits, u))
    return tokenizer.decode(written, skip_special_tokens=True)


ours = write(seed)
pd.DataFrame({"short text": [headline], "our continuation": [ours]})

# %% [markdown]
# `Imaginer` is this loop, made fast in ways that the last section explains. It keeps finished batches on disk, and it
# also removes any *echo* of the short text from the continuation, so that those words are not counted twice. We put
# the headline in the middle of a batch, and get the very same words.

# %%
from shorttext_core.imagination.generation import without_echo

batch = [texts[0], headline, texts[1]]
# On the CPU, like our loop: a GPU rounds differently, which can tip a draw.
imagined = Imaginer("flan-t5-small", device="cpu", random_state=seed, verbose=False).transform(batch)
assert imagined[1] == f"{headline} {without_echo(ours, headline)}"

# %% [markdown]
# ## Each family needs its own prompt
#
# A model does what it was trained to do, so we must phrase "write more" as that task.
#
# | Family | Trained to | So we ask by |
# |---|---|---|
# | GPT-2 (Radford et al., 2019) | continue web pages | giving it the text as the start of one |
# | T5 (Raffel et al., 2020) | do the task that a prefix names | asking for a summary, and not letting it stop |
# | BART-CNN (Lewis et al., 2019) | summarise news | the same, with no prefix, and with beam search |
# | Flan-T5 (Chung et al., 2022) | follow an instruction | an instruction |
# | Chat models | answer a user's turn | an instruction inside the model's chat template |
#
# The paper uses the first three. GPT-2 and chat models have a decoder only, and continue from the last position of
# their input, so in a batch they must be padded on the left. `Imaginer` recognises the family from a model's files
# and sees to all this. These are its defaults:

# %%
from shorttext_core.imagination.generation import FAMILIES

pd.DataFrame({name: vars(family) for name, family in FAMILIES.items()}).T

# %% [markdown]
# Here is the headline in the hands of a small member of four families, and of T5 with its prefix withheld. BART has no
# small member, and is left out to save time and a download.

# %%
writers = {
    "GPT-2": Imaginer("gpt2"),
    "T5-small": Imaginer("t5-small"),
    "T5-small, no prefix": Imaginer("t5-small", prompt="{text}"),
    "Flan-T5-small": Imaginer("flan-t5-small"),
    "SmolLM2-135M (chat)": Imaginer("SmolLM2-135M-Instruct"),
}
outputs = {
    name: writer.set_params(random_state=seed, verbose=False).transform([headline])[0].removeprefix(headline)
    for name, writer in writers.items()
}
pd.Series(outputs, name="continuation").to_frame()

# %% [markdown]
# Look for two things in each row: words that the headline lacks, and whether they belong to football or to the sea.
# A summariser is trained to add nothing, so T5 mostly stirs the words that it was given; without its prefix it has to
# pick a task itself, and may well translate. The others add plenty, but a small model can take a metaphor at its word.
#
# The paper's generators write 100 to 200 tokens and have 400 to 800 million parameters; these have 60 to 140
# million. On a GPU its settings are a few arguments away:
#
# ```python
# length = {"min_new_tokens": 100, "max_new_tokens": 200}
# Imaginer("bart-large-cnn", **length)
# Imaginer("t5-large", top_k=50, temperature=1.0, **length)
# Imaginer("gpt2-large", top_k=50, temperature=1.0, **length)
# ```
#
# `Imaginer` always keeps its ban on repeats. The paper says only that T5 and GPT-2 sample; `top_k=50` at temperature
# 1 is the default of the `transformers` library.
#
# ## Drift, without labels
#
# A continuation *drifts* when it leaves the subject of its short text. To measure that, let $b(\cdot)$ be the
# unit-length sentence embedding of [chapter 1](01_short_texts.ipynb), and call
#
# $$
# f_i = b(x_i)^\top b(y_i)
# $$
#
# the *fidelity* of the $i$-th continuation. It is the cosine between the short text and the continuation alone.
# The extended text would not do: it contains $x_i$, and so resembles it whatever follows.
#
# A cosine means little without a scale. Ours is the cosine between $x_i$ and the continuations of *other* texts,
# which is what a generator that ignored its prompt would score. We say that a continuation has drifted if its fidelity
# is below the 95th percentile of those mismatched cosines.

# %%
from shorttext_core.text.encoders import embed

b_short, b_continuation = embed(texts), embed(continuations)
cosines = b_short @ b_continuation.T
fidelity, mismatched = cosines.diagonal(), cosines[pairs]
threshold = np.quantile(mismatched, 0.95)
drifted = fidelity < threshold

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 3))
bins = np.linspace(-0.2, 1, 49)
axis.hist(mismatched, bins, density=True, color=GREY, alpha=0.6, label="another text's continuation")
axis.hist(fidelity, bins, density=True, color=BLUE, alpha=0.7, label="its own continuation: the fidelity")
axis.axvline(threshold, color=RED, linestyle="--", label="threshold of drift")
axis.set(xlabel="cosine between a short text and a continuation", ylabel="density")
axis.legend()
show_figure(
    "Fidelity, in blue, against chance, in grey. A continuation to the left of the dashed line counts as "
    "drifted.",
    "Two overlapping histograms of cosines, a narrow one near zero and a wide one further right, with a "
    "dashed threshold.",
)

say(
    f"Chance has a mean of {mismatched.mean():.2f}. The fidelities have a mean of "
    f"{fidelity.mean():.2f}. The {drifted.mean():.0%} of them that lie left of the dashed line cannot be told from "
    "the continuation of another text. Here are examples from the top of the range to the bottom."
)

# %%
by_fidelity = np.argsort(-fidelity)
shown = by_fidelity[(np.array([0.01, 0.1, 0.5, 0.75, 0.9, 0.97]) * len(texts)).astype(int)]
pd.DataFrame({"fidelity": fidelity, "short text": texts, "continuation": continuations}).iloc[shown].round(2)

# %% [markdown]
# Read from the bottom up. In the last rows, look for a name or an idiom that the generator did not know, and the
# subject that it chose instead. The top row is faithful, but ask how much it says that the short text did not. A
# generator that only paraphrased would have a high fidelity and be useless. So we also need the *novelty*: the share
# of a continuation's words that are not in its short text.
#
# ### When does it drift?
#
# Two suspects are easy to question. One is length: each token is conditioned on the tokens before it, so an early slip
# is built upon. We stop every continuation after $n$ words, and measure the fidelity of the *last five* of them. (A
# fragment scores lower than the whole, so it gets a threshold of its own.) Beside that cost we set the benefit, the
# pairs of texts that now share a word.

# %%
split = [y.split() for y in continuations]
stops = np.unique(np.linspace(5, max(5, np.median(list(map(len, split)))), 6).astype(int)).tolist()

newest, by_length = {}, {}
for n in stops:
    fragment_cosines = b_short @ embed([" ".join(words[:n][-5:]) for words in split]).T
    newest[n], limit = fragment_cosines.diagonal(), np.quantile(fragment_cosines[pairs], 0.95)
    so_far = [" ".join([x, *words[:n]]) for x, words in zip(texts, split, strict=True)]
    by_length[n] = {
        "limit": limit,
        "drifted": 100 * np.mean(newest[n] < limit),
        **pairs_that_share_a_word(so_far),
    }
by_length = pd.DataFrame(by_length).T

if is_default_run:
    assert (by_length.iloc[-1] > by_length.iloc[0])[["drifted", "same class", "different classes"]].all()

# %% tags=["hide-input"]
falls = newest[stops[0]] - newest[stops[-1]]
example = falls.argsort()[int(0.9 * len(falls))]  # it falls further than nine in ten
tallest = max(np.histogram(values, bins[::2])[0].max() for values in newest.values())


def draw_drift(axes, n):
    axes[0].hist(newest[n], bins[::2], color=BLUE)
    axes[0].axvline(by_length["limit"][n], color=RED, linestyle="--", label="threshold of drift")
    axes[0].set(title="The last five words", xlabel="fidelity", ylabel="texts", ylim=(0, 1.2 * tallest))
    axes[1].plot(by_length["drifted"], ".-", color=RED, label="last five words have drifted")
    axes[1].plot(by_length["same class"], "s-", ms=3, color=GREEN, label="classmates share a word")
    axes[1].plot(by_length["different classes"], "^-", ms=3, color=GREY, label="other pairs share a word")
    axes[1].axvline(n, ymax=0.7, color="black")
    axes[1].set(title="Cost and benefit", xlabel="imagined words, $n$", ylabel="%", ylim=(0, 100))
    for axis in axes:
        axis.legend(loc="upper right")
    return (
        f"The last five words have drifted in {by_length['drifted'][n]:.0f}% of the texts. One example: "
        f"{texts[example]} → {' '.join(split[example][:n])}"
    )


show_sliders(
    draw_drift,
    {"Words": stops},
    "Drift against the length of the imagined text. Let the generator write on: more classmates share a word, but the "
    "newest words slide towards the threshold, and unrelated texts begin to share words too.",
    [
        "Histogram of the fidelity of each continuation's last five words, with the threshold of drift.",
        "Three curves against the number of imagined words: the share that has drifted, and the shares of same-class "
        "and other pairs with a word in common.",
    ],
)

# %% [markdown]
# The other suspect is temperature, for which we generate a few texts live.

# %%
from shorttext_core.text.languages import ENGLISH
from shorttext_core.text.tokens import tokenize


def novelty(x, y):
    words = set(tokenize(y)) - ENGLISH
    return len(words - set(tokenize(x))) / max(1, len(words))


few, trials = texts[:32], []
for temperature in (0.2, 0.7, 1.5, 3.0):
    imaginer = Imaginer(generator, temperature=temperature, num_beams=1, random_state=seed, verbose=False)
    ys = load_continuations(replace(corpus, texts=few), imaginer)
    scores = {"fidelity": (embed(few) * embed(ys)).sum(axis=1), "novelty": list(map(novelty, few, ys))}
    trials.append(pd.DataFrame(scores).assign(temperature=temperature))
by_temperature = pd.concat(trials).groupby("temperature")

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.5, 3.2))
means, errors = by_temperature.mean(), by_temperature.sem()
axis.errorbar(means.novelty, means.fidelity, errors.fidelity, errors.novelty, marker="o", elinewidth=0.7)
for temperature, point in means.iterrows():
    axis.annotate(
        f"$T$ = {temperature}", (point.novelty, point.fidelity), (5, 6), textcoords="offset points", size=9
    )
axis.axhline(mismatched.mean(), color=GREY, linestyle=":", label="chance")
axis.set(xlabel="mean novelty", ylabel="mean fidelity")
axis.margins(x=0.15)
axis.legend(loc="upper right")
show_figure(
    "Novelty against fidelity at four temperatures. The bars are standard errors over 32 texts.",
    "Four joined points with error bars, labelled by temperature, above a dotted line for chance.",
)

cold, hot = means.iloc[0], means.iloc[-1]
say(
    f"Raising the temperature from {cold.name} to {hot.name} takes novelty from {cold.novelty:.2f} to "
    f"{hot.novelty:.2f}, and fidelity from {cold.fidelity:.2f} to {hot.fidelity:.2f}."
)
if (
    newest[stops[-1]].mean() < newest[stops[0]].mean()
    and hot.novelty > cold.novelty
    and hot.fidelity < cold.fidelity
):
    conclude(
        corpus,
        "Both ways of getting more new words, writing longer and sampling hotter, are paid for in fidelity.",
    )

# %% [markdown]
# ## Drift, with labels
#
# Fidelity is the encoder's opinion. Labels let us ask what matters in the end: does the continuation still belong to
# the class of its text? We train a classifier on the embeddings of short texts and show it the continuations of texts
# that it has not seen, in five folds. The labels only score; they choose nothing.

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold


def held_out_predictions(train_on, test_on, labels=labels):
    predictions = np.empty_like(labels)
    for train, test in KFold(5, shuffle=True, random_state=seed).split(labels):
        classifier = LogisticRegression(C=10, max_iter=1000).fit(train_on[train], labels[train])
        predictions[test] = classifier.predict(test_on[test])
    return predictions


short_is_right = held_out_predictions(b_short, b_short) == labels
class_of_continuation = held_out_predictions(b_short, b_continuation)
left_its_class = class_of_continuation != labels

# %% [markdown]
# The generator is not to blame where the classifier fails on the short text too, so the next figure keeps only the
# texts that it gets right.

# %% tags=["hide-input"]
kept = pd.DataFrame({"fidelity": fidelity, "left": 100.0 * left_its_class})[short_is_right]
fifths = kept.groupby(pd.qcut(kept.fidelity.rank(method="first"), 5, labels=False))
largest = pd.Series(labels[short_is_right]).value_counts().index[:8]
moves = pd.crosstab(labels[short_is_right], class_of_continuation[short_is_right], normalize="index")
moves = 100 * moves.reindex(index=largest, columns=largest, fill_value=0)
names = [corpus.label_names[label] for label in largest]

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.8), width_ratios=[1, 1.15])
left.errorbar(fifths.fidelity.mean(), fifths.left.mean(), fifths.left.sem(), marker="o", capsize=3)
left.set(xlabel="mean fidelity, in five equal groups", ylabel="continuations that leave the class (%)")
left.set_ylim(bottom=0)
style = {"annot": True, "fmt": ".0f", "annot_kws": {"size": 8}, "cmap": "Blues", "cbar": False}
sns.heatmap(moves, xticklabels=names, yticklabels=names, ax=right, **style)
right.set(xlabel="class given to the continuation (% of the row)", ylabel="class of the short text")
plt.setp(right.get_xticklabels(), rotation=40, ha="right")
show_figure(
    "Leaving the class, against fidelity (left, with standard errors), and where the continuations go "
    "(right). A column with large entries off the diagonal is a subject that the generator drifts "
    "towards.",
    "A curve of the share of continuations that leave their class in five groups of fidelity, and a heat "
    "map of class by class.",
)

rates, staying = fifths.left.mean(), pd.Series(np.diag(moves), names)
say(
    f"In all, {kept.left.mean():.0f}% of these continuations leave their class. On the left, it is {rates.iloc[0]:.0f}% "
    f"of the least faithful fifth and {rates.iloc[-1]:.0f}% of the most faithful. On the right, the diagonal holds "
    f"those that stay: {staying.max():.0f}% for `{staying.idxmax()}`, {staying.min():.0f}% for `{staying.idxmin()}`."
)
if rates.iloc[0] > 2 * rates.iloc[-1]:
    conclude(
        corpus,
        "Fidelity needs no labels, yet it foretells the loss of the class. It is a fair check for your own texts.",
    )

# %% [markdown]
# ## What is gained?
#
# Now we train and test the classifier on each kind of text, in the two views of chapter 1: TF-IDF, which knows
# only which words are shared, and the embedding, which brings its own knowledge of what words mean.

# %%
kinds = {"short": texts, "continuation": continuations, "extended": extended}
views = {"TF-IDF": lambda documents: Vocabulary.from_texts(documents).tfidf(documents), "embedding": embed}
correct = pd.DataFrame()
for view, represent in views.items():
    for kind, documents in kinds.items():
        features = represent(documents)
        correct[view, kind] = 100.0 * (held_out_predictions(features, features) == labels)
correct.columns = pd.MultiIndex.from_tuples(correct.columns)

# %% tags=["hide-input"]
accuracy, errors = (
    table.unstack().loc[list(views), list(kinds)] for table in (correct.mean(), correct.sem())
)
axis = accuracy.plot.bar(yerr=errors, capsize=3, color=[BLUE, GREY, ORANGE], rot=0, figsize=(7, 3))
axis.set(xlabel="view", ylabel="five-fold accuracy (%)")
axis.legend(title="text", loc="upper left", bbox_to_anchor=(1, 1))
show_figure(
    "A classifier's accuracy, with standard errors. Compare blue with orange in each view. The grey bar "
    "is what the continuation knows with no help from its text.",
    "Bars of accuracy for the short text, the continuation and the extended text, by TF-IDF and by "
    "embedding.",
)


def judged(change):
    """A mean of paired differences, with its standard error and whether it stands clear of zero."""
    is_clear = abs(change.mean()) > 2 * change.sem()
    verdict = ("a gain" if change.mean() > 0 else "a loss") if is_clear else "no clear change"
    return f"{change.mean():+.1f} ± {change.sem():.1f} points ({verdict})"


verdicts = [
    f"{judged(correct[view, 'extended'] - correct[view, 'short'])} in the {view} view" for view in views
]
conclude(
    corpus,
    f"Extending the texts changes accuracy by {verdicts[0]}, and by {verdicts[1]}. After ± stands the standard "
    "error of the paired difference, and a change counts as clear beyond two of them.",
)

# %% [markdown]
# There is a limit to what we could have hoped for. The generator sees nothing but $x_i$ and random numbers, so $y_i$
# holds no information about the class that $x_i$ does not (exercise 3). What it can do is to *spell out* what a reader
# with its knowledge would infer: that FIFA means football. That is worth most to a method that knows nothing about
# words, and least to an encoder that already knows as much as the generator.
#
# ## A guard against drift
#
# Akash et al. (2023) leave drift as an open problem. Since fidelity needs no labels, it suggests a guard: sample $n$
# continuations $y_i^{(1)}, \dots, y_i^{(n)}$, each from a random stream of its own, and keep the most faithful:
#
# $$
# y_i = y_i^{(c)}, \qquad c = \operatorname*{arg\,max}_{c' = 1, \dots, n}\; b(x_i)^\top b\big(y_i^{(c')}\big).
# $$
#
# This is `Imaginer(n_candidates=n)`. The first candidate is the unguarded continuation, so the guard can only raise
# fidelity. Here it is on our headline.

# %%
guard = Imaginer("flan-t5-small", n_candidates=3, device="cpu", random_state=seed, verbose=False)
kept_by_guard = guard.transform([headline])[0]

tries = [without_echo(write(seed + c * 2**32), headline) for c in range(3)]  # the guard's three streams
closeness = embed(tries) @ embed([headline])[0]
assert kept_by_guard == f"{headline} {tries[closeness.argmax()]}"
pd.DataFrame({"fidelity": closeness, "candidate": tries}).round(2)

# %% [markdown]
# If a text's candidates each drift with probability $d$, independently, then all $n$ drift with probability $d^n$.
# But $d$ differs from text to text: where the generator does not know the subject, every candidate misses it. And the
# guard must not be judged by fidelity alone, which it raises by construction and which a mere paraphrase maximises. So
# we also measure novelty, whether the continuation keeps its class, and the accuracy of the extended text's embedding.

# %%
from shorttext_book.experiments.imagined import is_stored, sample_of

guards = {n: Imaginer(generator, n_candidates=n, num_beams=1, verbose=False) for n in (1, 2, 3)}
trial = sample_of(corpus, min(n_texts, 1000))
if not is_stored(trial, guards[3]):
    trial = sample_of(corpus, 60)  # few enough to imagine now
b_trial = embed(trial.texts)

outcomes = {}
for n, imaginer in guards.items():
    ys = load_continuations(trial, imaginer)
    b_ys, b_both = embed(ys), embed([f"{x} {y}" for x, y in zip(trial.texts, ys, strict=True)])
    outcomes[n] = 100.0 * pd.DataFrame(
        {
            "drifted": (b_trial * b_ys).sum(axis=1) < threshold,
            "novelty": list(map(novelty, trial.texts, ys)),
            "keeps its class": held_out_predictions(b_trial, b_ys, trial.labels) == trial.labels,
            "accuracy, extended": held_out_predictions(b_both, b_both, trial.labels) == trial.labels,
        }
    )

# %% tags=["hide-input"]
means = pd.DataFrame({n: outcome.mean() for n, outcome in outcomes.items()}).T
errors = pd.DataFrame({n: outcome.sem() for n, outcome in outcomes.items()}).T
short_only = 100.0 * (held_out_predictions(b_trial, b_trial, trial.labels) == trial.labels)
if_independent = 100 * (means["drifted"][1] / 100) ** means.index

figure, axes = plt.subplots(1, 4, figsize=(8.5, 2.9))
for axis, name in zip(axes, means, strict=True):
    axis.errorbar(means.index, means[name], errors[name], marker="o", capsize=3)
    axis.set(xlabel="candidates $n$", ylabel=f"{name} (%)", xticks=means.index, xlim=(0.7, 3.3))
axes[0].plot(means.index, if_independent, ":", color=GREY, label="$d^n$")
axes[3].axhline(short_only.mean(), linestyle=":", color=GREY, label="short text")
for axis in axes[[0, 3]]:
    axis.legend()
show_figure(
    "The guard with one, two and three candidates. The bars are standard errors, and each panel has a "
    "scale of its own.",
    "Four small line plots against the number of candidates: drift, novelty, keeping the class, and "
    "accuracy.",
)

change = outcomes[3] - outcomes[1]
if len(trial.texts) < 100:
    say(
        "> Guarded texts are not stored for this sample, so a few were imagined now. Only large effects can show."
    )
say(
    f"On {len(trial.texts)} texts, three candidates take the share that drifts from {means['drifted'][1]:.0f}% to "
    f"{means['drifted'][3]:.0f}%; the dotted curve, with one $d$ for all texts, would give {if_independent[-1]:.1f}%. "
    f"Novelty changes by {judged(change['novelty'])}. The share of continuations that keep their class changes by "
    f"{judged(change['keeps its class'])}."
)
conclude(
    corpus,
    f"For three times the generation, the accuracy of the extended text changes by {judged(change['accuracy, extended'])}. "
    f"Against the short text alone, the guarded one differs by {judged(outcomes[3]['accuracy, extended'] - short_only)}.",
)

# %% [markdown]
# The guard is off by default, because it multiplies the largest cost of the method. It is for cases where the
# continuations themselves are read, and one on the wrong subject would mislead.
#
# ## Making it fast
#
# To write one token, the decoder multiplies a vector by each of its weight matrices. With $P$ weights that is $2P$
# operations, for every token of every text, which is why generation is nearly all the cost of the method. Our loop
# above wastes far more. `Imaginer` removes the waste without changing a word. It sorts the texts into batches, and hands
# each batch to the `generate` function of the `transformers` library, with our draw as the last step:
#
# | Waste | Remedy |
# |---|---|
# | Reading every weight from memory for one text | Write for a batch of texts at once |
# | Padding short prompts to the longest | Sort the texts by length before they are batched |
# | Recomputing what attention knows of earlier tokens | Keep their keys and values |
# | Normalising and sampling over the whole list of tokens | Find the top $k$ first, and touch only those |
#
# What remains is the products themselves, and a CPU multiplies 8-bit integers about twice as fast as 32-bit floats.
# `Imaginer(precision="int8")` divides each vector of inputs or weights by a step of its own, rounds it, and scales the
# integer product back. A few inputs of a transformer's layer are huge and would round the others away, so it first
# shifts part of each input's scale onto the weights (Xiao et al., 2023). It is not the default, because slightly other
# probabilities tip some draws, and one tipped draw changes all the words after it.
#
# One run times three engines on the same texts, with the same model, top $k$, temperature, length and ban on repeats.
# The first is plain `generate`, with its own sampling, on batches in the corpus's order. The engines take turns on one
# thread, and each is given the lesser CPU time of its two turns. The figure is read from that run's stored result, which
# this command remakes:
#
# ```bash
# python -m shorttext_book.experiments.generation_speed
# ```

# %% tags=["hide-input"]
import json

from shorttext_book.experiments.generation_speed import STORED

run = json.loads(STORED.read_text())
speed = pd.DataFrame(run["engines"]).T["tokens_per_second"]
ratio = speed / speed["generate"]

figure, axis = plt.subplots(figsize=(7, 2.4))
bars = axis.barh(speed.index, speed, color=[GREY, BLUE, ORANGE])
axis.bar_label(bars, [f"{speed[name]:,.0f} (×{ratio[name]:.1f})" for name in speed.index], padding=4, size=9)
axis.set(xlabel="new tokens a second", ylabel="engine", xlim=(0, 1.2 * speed.max()))
axis.invert_yaxis()
show_figure(
    "The speed of three engines, from a stored run. In brackets is the ratio to plain `generate`.",
    "Three horizontal bars of new tokens a second. That of Imaginer in int8 is the longest.",
)

machine, settings = run["hardware"], run["settings"]
say(
    f"`{settings['model']}` wrote {settings['max_new_tokens']} tokens for each of {run['n_texts']} texts of "
    f"`{run['corpus']}`, on one thread of an {machine['cpu']}. In floats, `Imaginer` is "
    f"{ratio['Imaginer, float32']:.1f} times as fast as plain `generate`, and with 8-bit products it is "
    f"{ratio['Imaginer, int8']:.1f} times as fast. The rounding moves {run['int8_total_variation']:.1%} of the "
    "next token's probability to other tokens, on average. Loading the model is not counted. It is one run, so "
    "read the ratios as approximate."
)

# %% [markdown]
# Before a long run, ask for an estimate. It times one typical batch on your machine and keeps it, so no work is lost.
# `transform` prints the same forecast after its first batch, if more than a minute is left.
#
# ```python
# imaginer = Imaginer(precision="int8")
# print(imaginer.estimate_time(texts))
# extended = imaginer.transform(texts)
# ```
#
# ## Summary
#
# - A language model gives a continuation the *product* of its next-token probabilities. We sample from the top $k$
#   tokens at a temperature, with one random stream for each text, so that batches and interruptions change nothing.
# - Each family of models needs the prompt that it was trained on. `Imaginer` chooses it.
# - Imagination adds words that texts of one class share, and also words that all texts share.
# - Drift can be measured without labels, as the cosine between a text and its continuation, against the cosines of
#   mismatched pairs. Read it together with novelty. Keeping the most faithful of $n$ candidates guards against drift,
#   at $n$ times the cost.
# - Time goes into matrix products. Sorted batches remove most of the rest, and 8-bit integers cheapen the products.
# - Imagined words are not evidence. A model should use them as context and still answer to the short text, which is
#   the design of [chapter 8](08_lcsntm.ipynb).
#
# ## History and further reading
#
# Lengthening a short text is an old idea. Before there were generators, the extra words came from Wikipedia's articles
# (Banerjee et al., 2007) or from topics learned on a large outside corpus (Phan et al., 2008). Search engines have the
# same trouble with short queries, and have taken the same cure: Nogueira et al. (2019) extend a document with imagined
# queries, and Gao et al. (2023) replace a query by an imagined answer.
#
# Top-$k$ sampling was made popular by Fan et al. (2018). Holtzman et al. (2020) show why the likeliest text is dull
# and loops, and propose to cut the candidates by their total probability in place of their number.
#
# ## Exercises
#
# **1.** What does sampling become as $T \to 0$, and as $T \to \infty$? Assume $s_1 > s_2$. Why does the top-$k$ limit
# matter more at a high temperature?
#
# <details>
# <summary>Solution</summary>
#
# The ratio $\pi_v / \pi_1 = \exp((s_v - s_1)/T)$ has a negative exponent for $v > 1$. As $T \to 0$ it tends to 0, so
# $\pi_1 \to 1$: greedy decoding. As $T \to \infty$ it tends to 1, so $\pi$ is uniform over the candidates. With
# $k = 20$ these are still twenty plausible tokens; with no limit they would be the model's whole list.
#
# </details>
#
# **2.** A model writes two tokens. The first is A with probability 0.6 and B with 0.4. After A, three tokens are
# equally likely; after B, one token has probability 0.9. What do greedy decoding and a beam of two return?
#
# <details>
# <summary>Solution</summary>
#
# Greedy decoding takes A and ends with probability $0.6 / 3 = 0.2$. The beam keeps both A and B, and finds the
# continuation through B, with $0.4 \times 0.9 = 0.36$. The likeliest first token need not begin the likeliest text.
#
# </details>
#
# **3.** Let $c$ be the class of a text. Show that $p(c \mid x, y) = p(c \mid x)$. How can a classifier still gain
# from $y$?
#
# <details>
# <summary>Solution</summary>
#
# The generator never sees the class, so $p(y \mid x, c) = p(y \mid x)$. By Bayes' rule,
#
# $$
# p(c \mid x, y) = \frac{p(y \mid x, c)\, p(c \mid x)}{p(y \mid x)} = p(c \mid x).
# $$
#
# The best possible classifier gains nothing. But one trained on a few hundred examples is far from the best possible.
# It may never have met "fifa", while it has met "football". The continuation moves knowledge from the generator's
# training data into features that the classifier can use.
#
# </details>
#
# **4.** Half of the texts drift with probability 0.4 at each try, and the other half never. What share drifts with one
# candidate, and with three? Compare with $d^3$, and show that $d^n$ is always too hopeful.
#
# <details>
# <summary>Solution</summary>
#
# With one candidate it is $d = 0.2$. With three it is $0.4^3 / 2 = 0.032$, four times $d^3 = 0.008$. In general, if
# text $i$ drifts with probability $d_i$, the share is the mean of $d_i^n$. The $n$-th power is convex on $[0, 1]$, so
# by Jensen's inequality that mean is at least the $n$-th power of the mean, with equality only if all $d_i$ are equal.
#
# </details>
