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
# Read the headline "no tsunami but fifa's corruption storm rages on". You know at once that it is about football, although two
# of its words are about the weather and none is "football". Your own knowledge filled in the missing article. We take this
# example from Akash et al. (2023), "the paper" of this chapter, who propose to let a pretrained language model do the same. The
# model *imagines* a longer text around each short one, and a topic model then learns from the longer texts.
#
# This chapter asks what the language model adds, and when it wanders off the subject, which we call *drift*. We write the
# decoding loop ourselves and look at the prompts that different models need. We then measure drift in two ways: first without
# labels, as you can on your own texts, and then with the true classes. Finally we guard against drift and speed up the
# generation. [Chapter 8](08_lcsntm.ipynb) builds the topic model.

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
generator = "flan-t5-small"  # with another model, the sample is imagined afresh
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
# The prose describes the default run, so only that run is checked against the prose.
is_default_run = (corpus.name, generator, n_texts, seed) == ("tagmynews", "flan-t5-small", 800, 0)

# %% [markdown]
# ## What is missing from a short text
#
# A topic model looks for groups of words that belong together, and its evidence is that they occur in the same text. A
# text of $n$ different words contains $n(n-1)/2$ pairs of words: 10 pairs if it has five words, and 190 if it has
# twenty. Making texts four times longer therefore gives about twenty times as much evidence, provided that the new
# words are on the same subject.
#
# Write $x_i$ for the $i$-th short text and $y_i$ for its imagined *continuation*. The short text followed by its continuation
# is the *extended text*, and the language model that writes it is the *generator*. Imagining a whole corpus takes minutes to
# hours, so the package ships the continuations that Flan-T5-small (Chung et al., 2022) wrote for TagMyNews, a corpus of news
# headlines labelled with classes such as sport. We work with a random sample of the headlines. **Every continuation in this
# chapter is model-written: it is invented and unfiltered, and states no fact about anyone it names.**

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
# Do the new words help? We count how often two texts have at least one word in common, leaving out stop words such as
# "the". After the texts are extended, we would like a shared word to be common for two texts of the same class, and
# still rare for two texts of different classes.

# %%
from shorttext_core.text.words import Vocabulary

same_class = labels[:, None] == labels
pairs = np.triu(np.ones_like(same_class), k=1)


def word_counts(documents):
    vocabulary = Vocabulary.from_texts(documents, max_words=None, min_texts=1)
    return vocabulary.counts(documents)


def pairs_that_share_a_word(documents):
    counts = word_counts(documents)
    share_a_word = (counts @ counts.T).toarray() > 0
    kinds = {"same class": same_class, "different classes": ~same_class}
    return {
        name: 100 * share_a_word[pairs & kind].mean()  # a percentage
        for name, kind in kinds.items()
    }


lengths, overlap = {}, pd.DataFrame()
for kind, documents in {"short": texts, "extended": extended}.items():
    lengths[kind] = word_counts(documents).getnnz(axis=1)
    overlap[kind] = pairs_that_share_a_word(documents)
if is_default_run:
    assert (overlap["extended"] > 2 * overlap["short"]).all()

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
sns.histplot(lengths, discrete=True, palette=[BLUE, ORANGE], linewidth=0, ax=left)
left.set(xlabel="different words in a text, stop words aside", ylabel="texts")
overlap.plot.bar(color=[BLUE, ORANGE], rot=0, ax=right)
right.set(xlabel="the two texts of a pair", ylabel="pairs that share a word (%)")
show_figure(
    "Extended texts have more different words than short ones (left). More pairs of texts therefore share "
    "a word (right), both within a class and across classes.",
    "Histograms of the number of different words in short and extended texts, and bars of the share of "
    "pairs with a word in common.",
)

before, after = overlap["short"], overlap["extended"]
say(
    f"On average, a text grows from {lengths['short'].mean():.1f} to {lengths['extended'].mean():.1f} "
    "different words. Among pairs of texts from the same class, the share with a word in common goes from "
    f"{before.iloc[0]:.1f}% to {after.iloc[0]:.1f}%, which is the benefit. But among pairs from different "
    f"classes it also goes from {before.iloc[1]:.1f}% to {after.iloc[1]:.1f}%, because the generator has "
    "favourite words that it uses on any subject."
)

# %% [markdown]
# ## How a language model writes
#
# ### The probability of a continuation
#
# This section deals with a single text $x$, so a subscript on $y$ counts tokens instead of texts. A language model cuts
# text into *tokens*, which are words or pieces of words from a fixed vocabulary. Let the continuation have $m$ tokens,
# $y = (y_1, \dots, y_m)$, and write $y_{<j}$ for the tokens before the $j$-th. By the definition of conditional
# probability, we can split off the last token:
#
# $$
# p(y_1, \dots, y_m \mid x) = p(y_m \mid y_{<m}, x)\; p(y_1, \dots, y_{m-1} \mid x).
# $$
#
# The second factor has the same form as the left side, with one token fewer. Repeating the step gives the *chain
# rule*:
#
# $$
# \begin{aligned}
# p(y \mid x) &= \prod_{j=1}^{m} p(y_j \mid y_{<j}, x), \\
# \log p(y \mid x) &= \sum_{j=1}^{m} \log p(y_j \mid y_{<j}, x).
# \end{aligned}
# $$
#
# So far we have assumed nothing. The model's job is to supply the factors. Given $x$ and $y_{<j}$, it computes a
# score $s_v$, called the *logit*, for each token $v$ of its vocabulary. A softmax turns the logits into
# probabilities:
#
# $$
# p(y_j = v \mid y_{<j}, x) = \frac{\exp s_v}{\sum_{v'} \exp s_{v'}}.
# $$
#
# Flan-T5 has two parts. Its encoder reads a *prompt*, an instruction that contains $x$, and its decoder writes $y$.
# The function below returns the decoder's logits for the next token.

# %%
from shorttext_core.text.pretrained import load_pretrained

tokenizer = load_pretrained("AutoTokenizer", "flan-t5-small")
model = load_pretrained("AutoModelForSeq2SeqLM", "flan-t5-small")
model.requires_grad_(False)

headline = "no tsunami but fifa's corruption storm rages on"
instruction = f"Write an article with this title: {headline}"
prompt = tokenizer(instruction, return_tensors="pt")
encoded_prompt = model.encoder(**prompt)


def next_logits(written):
    """The logit of every token, given the headline and the tokens written so far."""
    so_far = torch.tensor([[model.config.decoder_start_token_id, *written]])
    return model(encoder_outputs=encoded_prompt, decoder_input_ids=so_far).logits[0, -1]


# %% [markdown]
# Next we compute the probability of a continuation of our own, one factor at a time. The `transformers` library gives
# an independent check, because its training loss is the mean of $-\log p(y_j \mid y_{<j}, x)$ over the $m$ tokens. The
# logarithms of our factors should therefore add up to $-m$ times that loss.

# %%
sentence = "The president of the world football body is under pressure to resign."
y = tokenizer(sentence).input_ids
factors = [next_logits(y[:j]).softmax(dim=0)[y[j]] for j in range(len(y))]
factors = torch.stack(factors).double()

loss = model(**prompt, labels=torch.tensor([y])).loss
assert np.isclose(factors.log().sum(), -len(y) * loss, rtol=1e-4)
say(f"The product of the {len(y)} factors is {factors.prod():.1e}, and their sum is {factors.sum():.2f}.")

# %% [markdown]
# **A correction to the paper.** Section 2.1 of Akash et al. (2023) prints the sum of the factors in place of their
# product. The sum is not a probability: it grows with every token and soon exceeds 1. A sum is correct only for the
# logarithms, as in the second line of the chain rule.
#
# ### Choosing the next token
#
# The chain rule scores a given continuation. *Decoding* is the task of finding a good one, among far too many to
# list. There are three usual methods.
#
# - **Greedy decoding** takes the most probable token at each step. It never looks ahead, and small models soon begin
#   to repeat themselves.
# - **Beam search** keeps the $B$ most probable unfinished continuations, extends each by every token, and again keeps
#   the best $B$. It finds more probable texts at $B$ times the cost, and involves no randomness.
# - **Sampling** draws each token at random, which gives more varied words.
#
# We want varied words, so we sample, but we limit the randomness in two ways. First, only the $k$ tokens with the
# largest logits are candidates, which is called *top-$k$ sampling*. We number them so that
# $s_1 \ge s_2 \ge \dots \ge s_k$. Second, their logits are divided by a *temperature* $T$:
#
# $$
# \pi_v = \frac{\exp(s_v / T)}{\sum_{v'=1}^{k} \exp(s_{v'} / T)}, \qquad v = 1, \dots, k.
# $$
#
# To draw from $\pi$, form the running totals $F_v = \pi_1 + \dots + \pi_v$, with $F_0 = 0$. Draw a number $u$ uniformly
# from $[0, 1)$ and choose the first token with $F_v > u$. Token $v$ is chosen when $F_{v-1} \le u < F_v$. That interval
# has length $\pi_v$, so the token has the right probability. The function `draw` finds this token by counting the
# running totals that do not exceed $u$.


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
    "A low temperature concentrates the probability on the first few candidates, and a high one spreads it "
    "out (left). To draw a token, we take the first whose running total exceeds $u$: the red bar (right).",
    "Three falling curves of probability over twenty candidate tokens, and rising bars of their running "
    "total, crossed by a dashed line.",
)

# %% [markdown]
# Read the candidates along the axis: words about disasters compete with words about politics. A single early draw can
# decide what the whole continuation is about.
#
# ### The loop
#
# A continuation needs one random number $u$ for each token. These usually come from one random stream for the whole run. But
# then a text's continuation depends on how many numbers were drawn before it, and so on the order of the corpus, the size of
# the batches, and whether the run was interrupted. We therefore give each text its own stream, seeded by a *hash* of the text,
# which is a number computed from its characters.
#
# Two rules complete the loop. The model may not write its end-of-text token, so every continuation has the full
# length. And no sequence of three tokens may occur twice, which stops the model from repeating itself. To ban a
# token, we set its logit to $-\infty$.

# %%
from shorttext_core.io.cache import text_hash


def write(seed):
    stream = np.random.default_rng([seed, int(text_hash(headline), 16)])
    written = []
    for u in stream.random(32):
        logits = next_logits(written)
        logits[tokenizer.eos_token_id] = -torch.inf
        for j in range(len(written) - 2):
            if written[j : j + 2] == written[-2:]:
                logits[written[j + 2]] = -torch.inf
        written.append(draw(logits, u))
    return tokenizer.decode(written, skip_special_tokens=True)


ours = write(seed)
pd.DataFrame({"short text": [headline], "our continuation": [ours]})

# %% [markdown]
# The package's `Imaginer` runs this loop, with the speed-ups that the last section explains, and saves each finished
# batch to disk. If the generator repeats the short text, `Imaginer` removes this *echo* from the continuation, so that
# those words are not counted twice. As a check, we give `Imaginer` the headline between two other texts. Apart from any
# echo, it writes exactly the same words as our own loop.

# %%
from shorttext_core.imagination.generation import without_echo

# We use the CPU, as our loop did. A GPU rounds differently, which can change a draw.
imaginer = Imaginer("flan-t5-small", device="cpu", random_state=seed, verbose=False)
imagined = imaginer.transform([texts[0], headline, texts[1]])
assert imagined[1] == f"{headline} {without_echo(ours, headline)}"

# %% [markdown]
# ## Each family needs its own prompt
#
# A model does what it was trained to do, so we must phrase the request "write more" as a task that it knows. A *family*
# is a group of models that were trained on the same kind of task.
#
# | Family | It was trained to | To get a longer text, we give it |
# |---|---|---|
# | GPT-2 (Radford et al., 2019) | continue web pages | the short text as the start of a page |
# | T5 (Raffel et al., 2020) | do the task that a prefix names | the short text after the prefix "summarize:"; we do not let it stop |
# | BART-CNN (Lewis et al., 2019) | summarise news | the short text with no prefix; we use beam search and do not let it stop |
# | Flan-T5 (Chung et al., 2022) | follow an instruction | an instruction |
# | Chat models | reply to a user's message | an instruction in the model's format for conversations, its *chat template* |
#
# The paper uses the first three families. GPT-2 and chat models have only a decoder, which continues from the last
# position of its input. The filler tokens that *pad* the prompts of a batch to the same length must therefore go on the
# left. `Imaginer` recognises the family from a model's files and takes care of all this. The next table shows its
# defaults for each family: the prompt, the number of beams $B$ (1 means that it samples instead), and the number of
# tokens to write.

# %%
from shorttext_core.imagination.generation import FAMILIES

pd.DataFrame({name: vars(family) for name, family in FAMILIES.items()}).T

# %% [markdown]
# We give the headline to a small model from each of four families, and also to T5 without its prefix. We leave out
# BART, which is much larger in the version that the paper uses, to save time and a download.

# %%
writers = {
    "GPT-2": Imaginer("gpt2"),
    "T5-small": Imaginer("t5-small"),
    "T5-small, no prefix": Imaginer("t5-small", prompt="{text}"),
    "Flan-T5-small": Imaginer("flan-t5-small"),
    "SmolLM2-135M (chat)": Imaginer("SmolLM2-135M-Instruct"),
}
outputs = {}
for name, writer in writers.items():
    writer.set_params(random_state=seed, verbose=False)
    outputs[name] = writer.transform([headline])[0].removeprefix(headline)
pd.Series(outputs, name="continuation").to_frame()

# %% [markdown]
# In each row, look for words that the headline lacks, and ask whether they are about football or about the sea. A
# summariser is trained to add nothing, so T5 mostly rearranges the words that it was given. Without its prefix it has
# to guess the task, and may well translate the headline. The other models add many words, but a small model can take
# a metaphor literally.
#
# The paper's generators have 400 to 800 million parameters and write 100 to 200 tokens, whereas the models above have
# 60 to 140 million parameters. If you have a GPU, these arguments give the paper's settings:
#
# ```python
# length = {"min_new_tokens": 100, "max_new_tokens": 200}
# Imaginer("bart-large-cnn", **length)
# Imaginer("t5-large", top_k=50, temperature=1.0, **length)
# Imaginer("gpt2-large", top_k=50, temperature=1.0, **length)
# ```
#
# `Imaginer` keeps its ban on repeated sequences of three tokens in all three settings. The paper says only that T5 and
# GPT-2 use sampling, so we take `top_k=50` and a temperature of 1, the defaults of the `transformers` library.
#
# ## Drift, without labels
#
# A continuation *drifts* when it leaves the subject of its short text. To measure drift, let $b(\cdot)$ be the
# unit-length sentence embedding of [chapter 1](01_short_texts.ipynb). We call
#
# $$
# f_i = b(x_i)^\top b(y_i)
# $$
#
# the *fidelity* of the $i$-th continuation. It is the cosine between the short text and the continuation alone. We
# cannot use the extended text here, because it begins with $x_i$ and so resembles $x_i$ however far the continuation
# drifts.
#
# To judge a cosine, we need to know what chance would give. So we also compute the cosines between each text and the
# continuations of *other* texts, which we call the *mismatched* cosines. They show what a generator that ignored its
# prompt would score. We say that a continuation has drifted if its fidelity is below the 95th percentile of these
# mismatched cosines.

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
    "The cosine between a short text and its own continuation (blue), and between it and other texts' "
    "continuations (grey). A continuation to the left of the dashed line counts as drifted.",
    "Two overlapping histograms of cosines, a narrow one near zero and a wide one further right, with a "
    "dashed threshold.",
)

say(
    f"The mismatched cosines have a mean of {mismatched.mean():.2f}, and the fidelities have a mean of "
    f"{fidelity.mean():.2f}. But {drifted.mean():.0%} of the continuations lie to the left of the dashed "
    "line, where they cannot be told from the continuation of another text. The table shows six examples, "
    "from high fidelity to low."
)

# %%
places = np.array([0.01, 0.1, 0.5, 0.75, 0.9, 0.97]) * len(texts)
shown = np.argsort(-fidelity)[places.astype(int)]
columns = {"fidelity": fidelity, "short text": texts, "continuation": continuations}
pd.DataFrame(columns).iloc[shown].round(2)

# %% [markdown]
# In the last rows, look for a name or an idiom that the generator did not know, and for the subject that it wrote
# about instead. The first row is faithful, but it may say little that the short text did not. A generator that only
# paraphrased would have a high fidelity and would be useless. So we also measure *novelty*, the share of a
# continuation's words that do not occur in its short text.
#
# ### When does it drift?
#
# Two possible causes of drift are easy to test. The first is length: each token is conditioned on the tokens before it, so the
# generator builds on any early mistake. We cut every continuation off after $n$ words, and measure the fidelity of the *last
# five* of those words. A fragment scores lower than a whole continuation, so we compute a separate threshold for each $n$. The
# share of fragments that have drifted is the cost of a longer continuation. We compare it with the benefit, the share of pairs
# of texts from the same class that have a word in common.

# %%
split = [y.split() for y in continuations]
median_length = np.median([len(words) for words in split])
stops = np.unique(np.linspace(5, max(5, median_length), 6).astype(int)).tolist()

newest, by_length = {}, {}
for n in stops:
    fragments = [" ".join(words[:n][-5:]) for words in split]
    fragment_cosines = b_short @ embed(fragments).T
    newest[n] = fragment_cosines.diagonal()
    limit = np.quantile(fragment_cosines[pairs], 0.95)
    so_far = [" ".join([x, *y[:n]]) for x, y in zip(texts, split, strict=True)]
    by_length[n] = {
        "limit": limit,
        "drifted": 100 * np.mean(newest[n] < limit),
        **pairs_that_share_a_word(so_far),
    }
by_length = pd.DataFrame(by_length).T

if is_default_run:
    rises = by_length.iloc[-1] > by_length.iloc[0]
    assert rises[["drifted", "same class", "different classes"]].all()

# %% tags=["hide-input"]
falls = newest[stops[0]] - newest[stops[-1]]
example = falls.argsort()[int(0.9 * len(falls))]  # its fidelity falls more than that of 90% of texts
tallest = max(np.histogram(values, bins[::2])[0].max() for values in newest.values())


def draw_drift(axes, n):
    axes[0].hist(newest[n], bins[::2], color=BLUE)
    axes[0].axvline(by_length["limit"][n], color=RED, linestyle="--", label="threshold of drift")
    axes[0].set(title="The last five words", xlabel="fidelity", ylabel="texts", ylim=(0, 1.2 * tallest))
    axes[1].plot(by_length["drifted"], ".-", color=RED, label="last five words have drifted")
    axes[1].plot(by_length["same class"], "s-", ms=3, color=GREEN, label="same-class pairs share a word")
    axes[1].plot(by_length["different classes"], "^-", ms=3, color=GREY, label="other pairs share a word")
    axes[1].axvline(n, ymax=0.7, color="black")
    axes[1].set(title="Cost and benefit", xlabel="imagined words, $n$", ylabel="%", ylim=(0, 100))
    for axis in axes:
        axis.legend(loc="upper right")
    return (
        f"The last five words have drifted in {by_length['drifted'][n]:.0f}% of the texts. For example: "
        f"{texts[example]} → {' '.join(split[example][:n])}"
    )


show_sliders(
    draw_drift,
    {"Words": stops},
    "Drift against the length of the continuation. As you move the slider to the right, more texts of the "
    "same class share a word. But the fidelity of the last five words falls towards the threshold, and "
    "texts of different classes begin to share words too.",
    [
        "Histogram of the fidelity of each continuation's last five words, with the threshold of drift.",
        "Three curves against the number of imagined words: the share that has drifted, and the shares of same-class "
        "and other pairs with a word in common.",
    ],
)

# %% [markdown]
# The second possible cause is the temperature. To test it, we generate new continuations for a few texts at each of
# four temperatures.

# %%
from shorttext_core.text.languages import ENGLISH
from shorttext_core.text.tokens import tokenize


def novelty(x, y):
    words = set(tokenize(y)) - ENGLISH
    return len(words - set(tokenize(x))) / max(1, len(words))


few, trials = texts[:32], []
for temperature in (0.2, 0.7, 1.5, 3.0):
    imaginer = Imaginer(generator, temperature=temperature, num_beams=1)
    imaginer.set_params(random_state=seed, verbose=False)
    ys = load_continuations(replace(corpus, texts=few), imaginer)
    scores = {
        "fidelity": (embed(few) * embed(ys)).sum(axis=1),
        "novelty": list(map(novelty, few, ys)),
    }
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
    "Mean fidelity against mean novelty at four temperatures. The bars are standard errors over 32 texts, "
    "and the dotted line is the mean cosine of mismatched pairs.",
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
        "There are two ways to get more new words, a longer continuation and a higher temperature, and both "
        "lower the fidelity.",
    )

# %% [markdown]
# ## Drift, with labels
#
# Fidelity tells us only whether the sentence encoder finds a text and its continuation similar. With labels we can ask
# the question that matters in the end: does the continuation still belong to the class of its short text? We train a
# classifier on the embeddings of short texts, and apply it to the continuations of texts that it has not seen. We use
# five-fold cross-validation: each fifth of the sample is predicted by a classifier trained on the other four. A
# continuation *leaves its class* if its predicted class is not the true class of its short text. The labels are used
# only for scoring, and influence no choice of the method.

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold


def held_out_predictions(train_on, test_on, labels=labels):
    predictions = np.empty_like(labels)
    for train, test in KFold(5, shuffle=True, random_state=seed).split(labels):
        classifier = LogisticRegression(C=10, max_iter=1000)
        classifier.fit(train_on[train], labels[train])
        predictions[test] = classifier.predict(test_on[test])
    return predictions


short_is_right = held_out_predictions(b_short, b_short) == labels
class_of_continuation = held_out_predictions(b_short, b_continuation)
left_its_class = class_of_continuation != labels

# %% [markdown]
# Where the classifier is wrong about the short text itself, we cannot blame the generator. The next figure therefore
# uses only the short texts that the classifier gets right.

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
    "Left: the share of continuations that leave the class of their short text, against their fidelity, "
    "with standard errors. Right: the classes that the continuations are assigned to. A column with large "
    "entries off the diagonal is a subject that the generator drifts towards.",
    "A curve of the share of continuations that leave their class in five groups of fidelity, and a heat "
    "map of class by class.",
)

rates, staying = fifths.left.mean(), pd.Series(np.diag(moves), names)
say(
    f"In all, {kept.left.mean():.0f}% of these continuations leave their class. The rate is "
    f"{rates.iloc[0]:.0f}% in the group with the lowest fidelity, and {rates.iloc[-1]:.0f}% in the group with "
    "the highest. The diagonal of the heat map gives the share that stays in its class, which ranges from "
    f"{staying.min():.0f}% for `{staying.idxmin()}` to {staying.max():.0f}% for `{staying.idxmax()}`."
)
if rates.iloc[0] > 2 * rates.iloc[-1]:
    conclude(
        corpus,
        "Fidelity needs no labels, yet it predicts whether a continuation leaves its class. You can "
        "therefore use it to check the continuations of your own texts.",
    )

# %% [markdown]
# ## What is gained?
#
# Does the extended text make the class easier to recognise? We train and test the classifier on the short texts, on the
# continuations and on the extended texts, in each of the two views of chapter 1. The TF-IDF view knows only which words
# two texts share, whereas the embedding brings its own knowledge of what words mean.


# %%
def tfidf(documents):
    return Vocabulary.from_texts(documents).tfidf(documents)


kinds = {"short": texts, "continuation": continuations, "extended": extended}
views = {"TF-IDF": tfidf, "embedding": embed}
correct = pd.DataFrame()
for view, represent in views.items():
    for kind, documents in kinds.items():
        features = represent(documents)
        is_right = held_out_predictions(features, features) == labels
        correct[view, kind] = 100.0 * is_right
correct.columns = pd.MultiIndex.from_tuples(correct.columns)

# %% tags=["hide-input"]
accuracy, errors = (
    table.unstack().loc[list(views), list(kinds)] for table in (correct.mean(), correct.sem())
)
axis = accuracy.plot.bar(yerr=errors, capsize=3, color=[BLUE, GREY, ORANGE], rot=0, figsize=(7, 3))
axis.set(xlabel="view", ylabel="five-fold accuracy (%)")
axis.legend(title="text", loc="upper left", bbox_to_anchor=(1, 1))
show_figure(
    "The classifier's accuracy in each view, with standard errors. Blue is the short text, orange is the "
    "extended text, and grey is the continuation without its short text.",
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
    f"Extending the texts changes accuracy by {verdicts[0]}, and by {verdicts[1]}. The number after ± is the "
    "standard error of the change, computed from the differences text by text. We call a change clear if it "
    "exceeds two standard errors.",
)

# %% [markdown]
# There is a limit to what imagination can achieve. The generator sees nothing but $x_i$ and random numbers, so $y_i$
# contains no information about the class beyond what is in $x_i$ (exercise 3). It can only *spell out* what a reader
# with its knowledge would infer, such as that FIFA means football. Such inferences are worth most to a method that
# knows nothing about the meaning of words, and least to an encoder that already knows as much as the generator.
#
# ## A guard against drift
#
# Akash et al. (2023) leave drift as an open problem. Because fidelity needs no labels, we can use it to reject
# continuations that drift, a step that we call the *guard*. We sample $n$ candidate continuations
# $y_i^{(1)}, \dots, y_i^{(n)}$, each from its own random stream, and keep the one with the highest fidelity:
#
# $$
# y_i = y_i^{(c)}, \qquad c = \operatorname*{arg\,max}_{c' = 1, \dots, n}\; b(x_i)^\top b\big(y_i^{(c')}\big).
# $$
#
# In the package, this is `Imaginer(n_candidates=n)`. The first candidate is the continuation that we would get
# without the guard, so the guard never lowers the fidelity. The table shows three candidates for our headline.

# %%
guard = Imaginer("flan-t5-small", n_candidates=3, device="cpu")
guard.set_params(random_state=seed, verbose=False)
kept_by_guard = guard.transform([headline])[0]

# Our own loop writes the same candidates from the guard's three random streams.
tries = [without_echo(write(seed + c * 2**32), headline) for c in range(3)]
closeness = embed(tries) @ embed([headline])[0]
assert kept_by_guard == f"{headline} {tries[closeness.argmax()]}"
pd.DataFrame({"fidelity": closeness, "candidate": tries}).round(2)

# %% [markdown]
# If each candidate drifts independently with probability $d$, then all $n$ of them drift with probability $d^n$. In
# practice the guard does less well, because $d$ differs from text to text: where the generator does not know the
# subject, every candidate misses it.
#
# We must not judge the guard by fidelity alone, since it raises fidelity by construction, and a mere paraphrase would
# score best. So we also measure the novelty, the share of continuations that keep their class, and the accuracy of a
# classifier on the embedding of the extended text. For $d$ we use the share of texts that drift with a single
# candidate.

# %%
from shorttext_book.experiments.imagined import is_stored, sample_of

guards = {}
for n in (1, 2, 3):
    guards[n] = Imaginer(generator, n_candidates=n, num_beams=1, verbose=False)
trial = sample_of(corpus, min(n_texts, 1000))
if not is_stored(trial, guards[3]):
    trial = sample_of(corpus, 60)  # few enough to imagine now
b_trial = embed(trial.texts)

outcomes = {}
for n, imaginer in guards.items():
    ys = load_continuations(trial, imaginer)
    both = [f"{x} {y}" for x, y in zip(trial.texts, ys, strict=True)]
    b_ys, b_both = embed(ys), embed(both)
    class_of_ys = held_out_predictions(b_trial, b_ys, trial.labels)
    class_of_both = held_out_predictions(b_both, b_both, trial.labels)
    outcomes[n] = 100.0 * pd.DataFrame(
        {
            "drifted": (b_trial * b_ys).sum(axis=1) < threshold,
            "novelty": list(map(novelty, trial.texts, ys)),
            "keeps its class": class_of_ys == trial.labels,
            "accuracy, extended": class_of_both == trial.labels,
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
    "The effect of the guard with one, two and three candidates. The bars are standard errors, and each "
    "panel has its own scale. The dotted lines show $d^n$ (first panel) and the accuracy of the short text "
    "alone (last panel).",
    "Four small line plots against the number of candidates: drift, novelty, keeping the class, and "
    "accuracy.",
)

change = outcomes[3] - outcomes[1]
if len(trial.texts) < 100:
    say(
        "> No guarded continuations are stored for this sample, so this run generated a few. With so few "
        "texts, only large effects can be seen."
    )
say(
    f"On {len(trial.texts)} texts, three candidates change the share that drifts from "
    f"{means['drifted'][1]:.0f}% to {means['drifted'][3]:.0f}%. If all texts had the same $d$, the share "
    f"would fall to {if_independent[-1]:.1f}%. "
    f"Novelty changes by {judged(change['novelty'])}. The share of continuations that keep their class changes by "
    f"{judged(change['keeps its class'])}."
)
conclude(
    corpus,
    "At three times the cost of generation, the accuracy on the extended text changes by "
    f"{judged(change['accuracy, extended'])}. The accuracy on the guarded extended text minus that on the "
    f"short text alone is {judged(outcomes[3]['accuracy, extended'] - short_only)}.",
)

# %% [markdown]
# The guard is off by default, because generation is already the costliest step, and the guard repeats it $n$ times. Use
# the guard when people will read the continuations, and could be misled by one on the wrong subject.
#
# ## Making it fast
#
# To write one token, the decoder multiplies a vector by each of its weight matrices. With $P$ weights, that takes $2P$
# operations (a multiplication and an addition for each weight) for every token of every text, which is why generation
# accounts for nearly all the cost of the method. Our loop above does far more work than this minimum, and the table
# lists the waste. `Imaginer` avoids the extra work without changing a word of the result. It sorts the texts into
# batches and passes each batch to the `generate` function of the `transformers` library, with the rule of our function
# `draw` to choose each token.
#
# | Wasted work | Remedy |
# |---|---|
# | Reading every weight from memory for a single text | Generate for a batch of texts at once |
# | Padding short prompts to the length of the longest | Sort the texts by length before batching them |
# | Running the decoder again on all the earlier tokens | Cache what it computed for them (the attention keys and values) |
# | Normalising and sampling over the whole vocabulary | Find the top $k$ tokens first, and work only with those |
#
# What remains is the matrix products themselves, and most CPUs multiply 8-bit integers faster than they do 32-bit floats.
# `Imaginer(precision="int8")` therefore *quantises* the products: it divides each vector of inputs or weights by its own scale,
# rounds the result to integers, and rescales the integer product. In a transformer, a few entries of an input vector are so
# large that the others would be rounded to zero. So `Imaginer` first divides each entry by a factor and multiplies the matching
# weights by the same factor, which evens out the entries without changing the product (Xiao et al., 2023). Quantisation is not
# the default. It changes the probabilities slightly, which changes some draws, and one changed draw changes all the words after
# it.
#
# The figure compares the speed of plain `generate`, which uses its own sampling and batches the texts in the corpus's
# order, with that of `Imaginer` in both precisions. All three have the same texts, model, $k$, temperature, length and
# ban on repeats. We run the three in turn on one thread, twice each, and keep the shorter of the two CPU times. The
# figure is drawn from a stored run, which this command repeats:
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
axis.set(xlabel="new tokens per second", xlim=(0, 1.2 * speed.max()))
axis.invert_yaxis()
show_figure(
    "The speed of generation in a stored run. The number in brackets is the speed-up over plain `generate`.",
    "Three horizontal bars of new tokens a second. That of Imaginer in int8 is the longest.",
)

machine, settings = run["hardware"], run["settings"]
say(
    f"`{settings['model']}` wrote {settings['max_new_tokens']} tokens for each of {run['n_texts']} texts of "
    f"`{run['corpus']}`, on one thread of an {machine['cpu']}. In floats, `Imaginer` is "
    f"{ratio['Imaginer, float32']:.1f} times as fast as plain `generate`, and with 8-bit products it is "
    f"{ratio['Imaginer, int8']:.1f} times as fast. On average, quantisation moves "
    f"{run['int8_total_variation']:.1%} of the next token's probability to other tokens. The times do not "
    "include loading the model. They come from a single run, so the ratios are approximate."
)

# %% [markdown]
# Before a long run, ask for an estimate. `estimate_time` generates one typical batch on your machine, times it, and
# caches its continuations, so no work is lost. `transform` prints the same estimate after its first batch if more than
# a minute remains.
#
# ```python
# imaginer = Imaginer(precision="int8")
# print(imaginer.estimate_time(texts))
# extended = imaginer.transform(texts)
# ```
#
# ## Summary
#
# - The probability of a continuation is the *product* of its next-token probabilities. We sample from the top $k$ tokens at a
#   temperature. Each text has its own random stream, so batching and interruptions do not change the result.
# - Each family of models needs the kind of prompt that it was trained on, and `Imaginer` chooses it for you.
# - Imagination adds words that texts of the same class share, but also words that texts of all classes share.
# - Fidelity, the cosine between a text and its continuation, measures drift without labels. Compare it with the
#   cosines of mismatched pairs, and read it together with novelty. Keeping the most faithful of $n$ candidates
#   reduces drift, at $n$ times the cost.
# - Sorted batches remove most of the work apart from the matrix products, and 8-bit integers make the products cheaper.
# - Imagined words are not evidence about the corpus. A model should use them as context, but should still be trained
#   to explain the short text. That is the design of [chapter 8](08_lcsntm.ipynb).
#
# ## History and further reading
#
# Lengthening a short text is an old idea. Before there were generators, the extra words came from Wikipedia articles (Banerjee
# et al., 2007) or from topics learned on a large external corpus (Phan et al., 2008). Search engines have the same problem with
# short queries, and use the same remedy. Nogueira et al. (2019) extend a document with imagined queries, and Gao et al. (2023)
# replace a query by an imagined document that answers it.
#
# Top-$k$ sampling was made popular by Fan et al. (2018). Holtzman et al. (2020) show why the most probable text is
# dull and repetitive, and propose to limit the candidates by their total probability instead of their number.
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
# $\pi_1 \to 1$, which is greedy decoding. As $T \to \infty$ it tends to 1, so $\pi$ becomes uniform over the
# candidates. With $k = 20$ these are still twenty plausible tokens, but with no limit they would be the whole
# vocabulary.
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
# **4.** For half of the texts, each candidate drifts with probability 0.4. For the other half, no candidate ever
# drifts. What share of the texts drifts with one candidate, and with three? Compare this with $d^3$, and show that
# $d^n$ never overestimates the share.
#
# <details>
# <summary>Solution</summary>
#
# With one candidate the share is $d = 0.4 / 2 = 0.2$. With three it is $0.4^3 / 2 = 0.032$, four times $d^3 = 0.008$.
# In general, if text $i$ drifts with probability $d_i$, the share is the mean of $d_i^n$. The $n$-th power is convex on
# $[0, 1]$, so by Jensen's inequality that mean is at least the $n$-th power of the mean, for $n > 1$ with equality only if all
# $d_i$ are equal.
#
# </details>
