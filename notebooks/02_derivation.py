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
# # From two modules to one objective
#
# *Run time: about 1 minute on two CPU cores.*
#
# [Chapter 1](01_short_texts.ipynb) gave each text two views: an encoder's embedding, which knows what words
# mean, and a TF-IDF vector, which knows exactly which words are there. COTC, the *co-training clustering* of
# Li et al. (2024), clusters each view with its own module and lets the two modules teach each other. How do
# two modules, with six losses between them, become one objective?
#
# We build every loss from its equation and check it against the package. Then we see that one of the losses was
# hiding inside another all along, and train a small COTC with the parts we have made. You need the softmax,
# expectations and a little PyTorch. Equation numbers are the paper's.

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
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.distributions import Normal
from torch.nn import functional as F
from torch.testing import assert_close

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, use_style
from shorttext_core.cotc import gmvae, losses
from shorttext_core.report.maps import cluster_colours

use_style()
torch.manual_seed(seed)
corpus = load_corpus(corpus_name)
is_default_run = (corpus.name, seed) == (
    "stackoverflow",
    0,
)  # the run that the prose describes, and cells check

# %% [markdown]
# ## The plan
#
# We have $N$ texts $x_1, \dots, x_N$ and want $K$ clusters. Text $x_i$ has an embedding $b_i = \mathcal{B}(x_i)$
# from an encoder $\mathcal{B}$, such as BERT, and a TF-IDF vector $t_i$. Each module turns its view into
# two things:
#
# - a **representation**, $h^b_i$ or $h^t_i$: a short vector, which should be similar for texts on the same topic;
# - **cluster probabilities**, $p^b_i$ or $p^t_i$: $K$ numbers that sum to 1.
#
# Each module learns with the help of everything that the other has produced.
# Call the modules $\mathcal{F}_B$ and $\mathcal{F}_T$:
#
# $$
# \begin{aligned}
# h^b_i,\, p^b_i &= \mathcal{F}_B \big( b_i;\ \{h^t_j\},\, \{p^t_j\} \big), \\
# h^t_i,\, p^t_i &= \mathcal{F}_T \big( t_i;\ \{h^b_j\},\, \{p^b_j\} \big).
# \end{aligned} \tag{1, 2}
# $$
#
# What follows the semicolon shapes the training only. Once trained, a module needs nothing but its own input.

# %% tags=["hide-input"]
from matplotlib.patches import FancyBboxPatch

figure, axis = plt.subplots(figsize=(8.8, 4.7))
axis.set(xlim=(0, 100), ylim=(0, 56))
axis.axis("off")


def box(x, y, symbol, name, colour, width=13):
    shape = FancyBboxPatch(
        (x - width / 2, y - 3.2), width, 6.4, "round,pad=0.5", fc="white", ec=colour, lw=1.6
    )
    axis.add_patch(shape)
    axis.text(x, y + 1.2, symbol, ha="center", va="center", size=13)
    axis.text(x, y - 2.2, name, ha="center", va="center", size=8.5)


def arrow(start, end, colour, bend=0, heads="-|>", line="-"):
    style = {"arrowstyle": heads, "color": colour, "lw": 1.6, "ls": line, "shrinkA": 0, "shrinkB": 0}
    axis.annotate("", end, start, arrowprops=style | {"connectionstyle": f"arc3,rad={bend}"})


def note(x, y, text, colour="black", align="center"):
    axis.text(x, y, text, ha=align, va="center", size=9, color=colour)


for bottom, top, colour, name, height in [
    (36, 55, BLUE, "Encoder module", 53),
    (1, 20, ORANGE, "TF-IDF module", 3),
]:
    axis.add_patch(
        FancyBboxPatch((14, bottom), 85, top - bottom, "round,pad=0.6", fc=colour, alpha=0.1, lw=0)
    )
    axis.text(15, height, name, va="center", weight="bold")
box(5.5, 28, "$x_i$", "text", GREY, width=8)
box(22, 41, "$b_i$", "embedding", BLUE)
box(45, 41, "$h^b_i$", "representation", BLUE)
box(68, 41, "$p^b_i$", "probabilities", BLUE)
box(92.5, 41, "$q_i$", "pseudo-label", BLUE, width=11)
box(22, 15, "$t_i$", "TF-IDF vector", ORANGE)
box(45, 15, "$h^t_i$", "representation", ORANGE)
box(68, 15, "$p^t_i$", "probabilities", ORANGE)

arrow((6, 31.8), (15, 41), GREY, bend=-0.3)
arrow((6, 24.2), (15, 15), GREY, bend=0.3)
note(6, 41.5, r"encoder $\mathcal{B}$")
note(6, 14.5, "count words")
arrow((29, 41), (38, 41), BLUE)
note(33.5, 42.8, "head $f$")
arrow((24, 44.8), (65, 44.8), BLUE, bend=-0.2)
note(45, 50.7, "head $g$")
arrow((75, 41), (86.5, 41), BLUE)
note(80.7, 42.8, "transport")
arrow((93, 44.8), (70, 44.8), BLUE, bend=0.4, line="--")
note(81.5, 50.9, "self-training")
arrow((29, 15), (38, 15), ORANGE)
note(33.5, 16.8, "inference")
arrow((52, 15), (61, 15), ORANGE)
note(56.5, 16.8, "mixture")
arrow((45, 11.2), (22, 11.2), ORANGE, bend=-0.3, line="--")
note(34, 6, "reconstruct the words")

arrow((42.5, 18.8), (42.5, 37.2), GREEN)
note(41, 28, "graph $\\mathcal{G}^t$: treat my\nneighbours as positives", align="right")
arrow((47.5, 37.2), (47.5, 18.8), GREEN)
note(49, 28, "graph $\\mathcal{G}^b$: reconstruct\nmy neighbours", align="left")
arrow((68, 18.8), (68, 37.2), GREEN, heads="<|-|>")
note(69.5, 28, "alignment: predict\nthe same cluster", align="left")
show_figure(
    "COTC's two modules. Each band is a clustering method that could run alone, and its dashed arrow is "
    "how it learns without labels. The green arrows are the co-training.",
    "A diagram. A text feeds an encoder module and a TF-IDF module, each with a representation and "
    "cluster probabilities. Two graphs and an alignment join them.",
)

# %% [markdown]
# The modules exchange *which texts are neighbours*, and they are asked to agree
# on *which cluster a text is in*. We will walk through this picture arrow by arrow.
#
# A random sample of the corpus will keep us company. Its true classes give us $K$ and a score at the end, and take
# no part in training.

# %%
from sklearn.preprocessing import scale

from shorttext_core.text.encoders import embed
from shorttext_core.text.words import Vocabulary

rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:2000]
texts, classes = [corpus.texts[row] for row in rows], corpus.labels[rows]
N, K, L = len(texts), len(set(classes)), 10

b = torch.tensor(scale(embed(texts).astype(float))).float()  # each coordinate has mean 0 and variance 1
tfidf = Vocabulary.from_texts(texts, max_words=600).tfidf(texts)
t = torch.tensor(tfidf.toarray())
say(f"We have {N:,} texts and $K = {K}$. Each $b_i$ has {b.shape[1]} entries; each $t_i$ has {t.shape[1]}.")

# %% [markdown]
# ## What the modules exchange: neighbours
#
# The direct way to make two representations agree is to pull $h^b_i$ towards $h^t_i$. But their coordinates have
# nothing to do with each other. Rotate one space, and it says exactly the same about the texts while every
# coordinate changes. What survives is *which texts are close to which*. So each module publishes a graph that
# links every text to its $L$ nearest neighbours by cosine:
#
# $$
# \mathcal{N}^t_i = \big\{ \text{the } L \text{ texts } j \ne i \text{ with the largest } \cos(h^t_i, h^t_j) \big\}, \tag{3}
# $$
#
# and likewise $\mathcal{N}^b_i$ from $h^b$. We call the graphs $\mathcal{G}^t$ and $\mathcal{G}^b$. The paper uses
# $L = 10$.


# %%
def cosines(u, v):
    """The cosine of every row of u with every row of v."""
    return F.normalize(u, dim=1) @ F.normalize(v, dim=1).T


def neighbours(h, L=L):
    return cosines(h, h).fill_diagonal_(-torch.inf).topk(L, dim=1).indices


# %%
from shorttext_core.graphs.neighbours import nearest_neighbours

# Copies of a text tie for a place, so we compare the neighbours' cosines and not their indices.
assert_close(cosines(b, b).gather(1, neighbours(b)), torch.tensor(nearest_neighbours(b.numpy(), L)[1]))

# %% tags=["hide-input"]
generator = torch.Generator().manual_seed(1)
topic = torch.arange(15) // 5
angle = 2.1 * topic + 0.28 * (torch.arange(15) % 5) + 0.03 * torch.randn(15, generator=generator)
radius = 0.6 + 0.4 * torch.rand(15, generator=generator)
spaces = [radius[:, None] * torch.stack([a.cos(), a.sin()], dim=1) for a in [angle, 3 - angle]]
assert neighbours(spaces[0], 2).equal(neighbours(spaces[1], 2))

figure, axes = plt.subplots(1, 2, figsize=(7, 3.4), sharey=True)
for axis, space, title in zip(
    axes, spaces, ["One space", "The same space, mirrored and turned"], strict=True
):
    for i, linked in enumerate(neighbours(space, 2).tolist()):
        for j in linked:
            axis.plot(*space[[i, j]].T, color=GREY, lw=0.8, zorder=0)
    axis.scatter(*space.T, c=np.array(cluster_colours(3))[topic], s=170)
    for i, (x, y) in enumerate(space):
        axis.text(x, y, i + 1, color="white", ha="center", va="center", size=8, weight="bold")
    axis.set(title=title, xlabel="first coordinate", aspect="equal", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
axes[0].set_ylabel("second coordinate")
show_figure(
    "Fifteen made-up texts, each linked to its two nearest neighbours. The two spaces disagree about "
    "every coordinate and agree about every link.",
    "Two scatter plots of the same three groups of numbered points, one the mirror image of the other, "
    "with the same links.",
)

# %% [markdown]
# A loss on coordinates would fight over an arbitrary choice; a loss on links does not.
#
# An exchange is only worth making if the two graphs differ, so that each has something to teach. Before any
# training, we can compare the graphs of the raw views.

# %%
from_embeddings = neighbours(b).numpy()
from_words, _ = nearest_neighbours(tfidf, L)  # -1 marks a place left empty: too few texts share a word

# %% tags=["hide-input"]
linked = from_words >= 0
new = linked & ~(from_words[:, :, None] == from_embeddings[:, None, :]).any(axis=2)
same_class = classes[from_words] == classes[:, None]
conclude(
    corpus,
    f"Of the links in the TF-IDF graph, {new.sum() / linked.sum():.0%} are missing from the encoder's graph. Of "
    f"those new links, {same_class[new].mean():.0%} join two texts of the same class, against "
    f"{np.mean(classes == classes[:, None]):.0%} for links drawn at random.",
)

# %% [markdown]
# ## The encoder module
#
# Two small networks, called heads, sit on top of the embedding. The projection head $f$ gives the representation,
# and the cluster head $g$ gives $K$ scores, or *logits*, which a softmax turns into probabilities:
#
# $$
# h^b_i = f(b_i), \qquad p^b_i = \operatorname{softmax} \big( g(b_i) \big). \tag{5, 6}
# $$
#
# In the paper, training also changes the encoder $\mathcal{B}$, and that is how what one head learns reaches the
# other. To keep this chapter quick we freeze the encoder, and put in its place one trainable layer that both heads
# share.


# %%
class EncoderModule(nn.Module):
    def __init__(self):
        super().__init__()
        self.shared = nn.Sequential(nn.Linear(b.shape[1], 128), nn.ReLU())
        self.f, self.g = nn.Linear(128, 64), nn.Linear(128, K)

    def forward(self, embeddings):
        """The representation and the logits."""
        hidden = self.shared(embeddings)
        return self.f(hidden), self.g(hidden)


encoder_module = EncoderModule()

# %% [markdown]
# ### Augmentations
#
# The module learns from three **augmentations** of each text: variants that ought to stay in its cluster.
#
# - $x_i^{(1)}$ and $x_i^{(2)}$ are *contextual augmentations* (Kobayashi, 2018): copies in which a masked language
#   model has replaced a tenth of the words by others that fit the context.
# - $x_i^{(3)}$ is *another text*, drawn at random from the TF-IDF neighbours $\mathcal{N}^t_i$. This is the upward
#   green arrow.
#
# Here is a contextual augmentation by hand. We hide one word of a made-up title, and ask DistilBERT (Sanh et al.,
# 2019) what could stand in its place. An augmenter picks the word at random and draws one such candidate; we try
# three words, and list the likeliest candidates for each.

# %%
from shorttext_core.text.pretrained import load_pretrained

tokenizer = load_pretrained("AutoTokenizer", "distilbert/distilbert-base-uncased")
masked_model = load_pretrained("AutoModelForMaskedLM", "distilbert/distilbert-base-uncased")


@torch.no_grad()
def replacements(text, word):
    tokens = tokenizer(text.replace(word, tokenizer.mask_token), return_tensors="pt")
    logits = masked_model(**tokens).logits[tokens.input_ids == tokenizer.mask_token_id][0]
    logits[tokenizer.convert_tokens_to_ids(word)] = -torch.inf  # it must be another word
    return tokenizer.convert_ids_to_tokens(logits.topk(4).indices.tolist())


title = "how do i copy a large table in oracle?"
candidates = {word: replacements(title, word) for word in ["copy", "large", "oracle"]}
pd.DataFrame(
    [(word, ", ".join(others), title.replace(word, others[0])) for word, others in candidates.items()],
    columns=["hidden word", "likeliest replacements", "an augmentation"],
)

# %% [markdown]
# The first two rows bend the meaning but keep the topic, which is all that clustering asks. The last has lost the one
# word that names the topic, and nothing tells the augmenter so. In a short text that happens often, and it is a
# reason to have a third augmentation that is chosen *by* its keywords.
#
# Augmenting a corpus takes minutes, and every copy must pass through the encoder. So from here on we imitate the first
# two by dropping random coordinates of the embedding, as the package does while its encoder is frozen. A superscript
# $(m)$ marks whatever is computed from augmentation $m$.


# %%
def draw_neighbour(graph, batch):
    """One neighbour for each text. At an empty place the text stands in for its neighbour."""
    drawn = graph[batch, torch.randint(L, (len(batch),))]
    return drawn.where(drawn >= 0, batch)


def augment(batch, graph):
    return [F.dropout(b[batch], 0.3), F.dropout(b[batch], 0.3), b[draw_neighbour(graph, batch)]]


batch, word_graph = torch.arange(8), torch.tensor(from_words)
augmented_h, augmented_logits = zip(*map(encoder_module, augment(batch, word_graph)), strict=True)
_, logits = encoder_module(b[batch])

# %% [markdown]
# ### The contrastive loss
#
# Given the first augmentation of text $i$, the *anchor*, the module must pick out augmentation $m$ of the same text,
# the *positive*, from among augmentations 1 and $m$ of every other text, the *negatives*. It scores each
# candidate by
#
# $$
# \Delta(u, v) = \exp \big( \cos(u, v) / \tau \big),
# $$
#
# where $\tau$ is a temperature, 0.5 in the paper. The probability it gives to the right answer is the positive's
# share of all the scores:
#
# $$
# \ell_{im} = \frac{\Delta \big( h_i^{b(1)}, h_i^{b(m)} \big)}
# {\sum_{k} \Delta \big( h_i^{b(1)}, h_k^{b(m)} \big) + \sum_{k \ne i} \Delta \big( h_i^{b(1)}, h_k^{b(1)} \big)} .
# $$
#
# Minus the logarithm of that probability is the **InfoNCE** loss (van den Oord et al., 2018). COTC takes it for the
# second augmentation and for the third. In practice the mean, and the negatives too, are taken over one batch.
#
# $$
# \mathcal{L}_\text{Contr} = -\frac{1}{N} \sum_{i=1}^{N} \sum_{m=2}^{3} \log \ell_{im} . \tag{4}
# $$

# %%
TAU = 0.5


def info_nce(first, other, tau=TAU):
    """For each text, minus the log of its positive's share."""
    to_other, to_first = (cosines(first, other) / tau).exp(), (cosines(first, first) / tau).exp()
    candidates = to_other.sum(dim=1) + to_first.sum(dim=1) - to_first.diag()
    return -(to_other.diag() / candidates).log()


def contrastive(augmented_h):
    return sum(info_nce(augmented_h[0], other).mean() for other in augmented_h[1:])


assert_close(contrastive(augmented_h), losses.contrastive_loss(augmented_h, TAU))

# %% [markdown]
# What does the loss ask for? Write $s_k$ for the cosine between the anchor and candidate $k$, and $s_+$ for the
# positive's. Then $-\log \ell = -s_+ / \tau + \log \sum_k e^{s_k / \tau}$, and so
#
# $$
# \begin{aligned}
# \frac{\partial (-\log \ell)}{\partial s_+} &= -\frac{1 - \ell}{\tau}, \\
# \frac{\partial (-\log \ell)}{\partial s_k} &= \frac{1}{\tau} \, \frac{e^{s_k / \tau}}{\sum_j e^{s_j / \tau}} \quad \text{for a negative } k .
# \end{aligned}
# $$
#
# The positive is pulled in, and each negative is pushed away in proportion to its share.

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.4), width_ratios=[1, 1.15])
first, _, third = augment(batch, word_graph)
image = left.imshow(cosines(first, third), vmin=0, extent=(0.5, 8.5, 8.5, 0.5))
figure.colorbar(image, label="cosine", shrink=0.9)
left.set(xlabel="neighbour of text", ylabel="anchor of text", title="Anchors and positives, untrained")
left.set(xticks=range(1, 9), yticks=range(1, 9))
for i in range(8):
    left.add_patch(plt.Rectangle((i + 0.5, i + 0.5), 1, 1, fill=False, ec=ORANGE, lw=2))

s = torch.linspace(-1, 1, 41)
for tau in [0.1, 0.5, 2]:
    right.plot(s, 100 * (s / tau).softmax(dim=0), label=rf"$\tau = {tau}$")
right.set(xlabel="a negative's cosine", ylabel="its part of the push (%)", title="Which negatives are pushed")
right.set_xticks([-1, -0.5, 0, 0.5, 1])
right.legend()
show_figure(
    "On the left, the embeddings of eight texts against those of their TF-IDF neighbours: the loss asks "
    "that only the outlined cells be dark. On the right, how the temperature shares the push among "
    "negatives whose cosines are evenly spread.",
    "An eight-by-eight heat map of cosines with its diagonal outlined, and three curves that rise with a "
    "negative's cosine, most steeply at the lowest temperature.",
)

# %% [markdown]
# A pale outlined cell is a pair that shares a word but that the encoder finds unalike, which is where the other module
# has something to say, rightly or wrongly. A low temperature spends nearly all of the push on the closest negatives.
# Those are often texts of the same topic, so for clustering a moderate $\tau$ is the safer choice.
#
# ### The cluster losses: self-training
#
# The cluster head has no labels to learn from, so it makes its own, which is called **self-training**. From time to
# time, all the predictions $p^b_1, \dots, p^b_N$ are turned into **pseudo-labels** $q_1, \dots, q_N$, each a one-hot
# vector. Taking each text's likeliest cluster can make the clusters collapse, so COTC solves an optimal transport
# problem, which is the subject of [chapter 3](03_optimal_transport.ipynb). Every augmentation must then predict the
# text's pseudo-label. The loss is the *cross-entropy*, minus the logarithm of the probability given to that label:
#
# $$
# \mathcal{L}_\text{CE} = -\frac{1}{N} \sum_{i=1}^{N} \sum_{m=1}^{3} q_i^\top \log p_i^{b(m)} . \tag{7}
# $$
#
# Some pseudo-labels are wrong, so a second loss does without them. It asks every augmentation to predict what the
# original text predicts, whatever that is:
#
# $$
# \begin{aligned}
# \mathcal{L}_\text{Consist} &= \frac{1}{N} \sum_{i=1}^{N} \sum_{m=1}^{3} \mathrm{KL} \big( p_i^b \,\|\, p_i^{b(m)} \big), \\
# \mathrm{KL}(p \,\|\, p') &= \sum_{c=1}^{K} p[c] \log \frac{p[c]}{p'[c]} .
# \end{aligned} \tag{8}
# $$
#
# Here $p[c]$ is the probability of cluster $c$. The Kullback–Leibler divergence, KL, is never negative, and is zero
# only when its two distributions are equal. The sum of the two losses is called
# $\mathcal{L}_\text{Cluster} = \mathcal{L}_\text{CE} + \mathcal{L}_\text{Consist}$.


# %%
def cross_entropy(augmented_logits, pseudo_labels):
    q = F.one_hot(pseudo_labels, K)
    return -sum((q * augmentation.log_softmax(dim=1)).sum(dim=1).mean() for augmentation in augmented_logits)


def kl(logits, other_logits):
    log_p, log_other = logits.log_softmax(dim=-1), other_logits.log_softmax(dim=-1)
    return (log_p.exp() * (log_p - log_other)).sum(dim=-1)


def consistency(logits, augmented_logits):
    return sum(kl(logits, augmentation).mean() for augmentation in augmented_logits)


any_labels = torch.randint(K, (len(batch),))
assert_close(
    cross_entropy(augmented_logits, any_labels), losses.cross_entropy_loss(augmented_logits, any_labels)
)
assert_close(consistency(logits, augmented_logits), losses.consistency_loss(logits, augmented_logits))

# %% [markdown]
# With only two clusters, a prediction is one number $p$, and we can draw each loss as a curve.


# %%
def two_clusters(p):
    """The logits of the distribution (p, 1 - p)."""
    p = torch.as_tensor(p)
    return torch.stack([p, 1 - p], dim=-1).log()


p = torch.linspace(0.005, 0.995, 199)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(8.4, 3.1), sharey=True)
for axis, own, verdict in zip(axes, [0.9, 0.1], ["agrees with", "doubts"], strict=True):
    parts = -p.log(), kl(two_clusters(own), two_clusters(p))
    assert abs(p[sum(parts).argmin()] - (1 + own) / 2) < 0.01
    axis.plot(p, parts[0], color=BLUE, label="cross-entropy")
    axis.plot(p, parts[1], color=ORANGE, label="consistency")
    axis.plot(p, sum(parts), color="black", label="their sum")
    axis.plot(p[sum(parts).argmin()], sum(parts).min(), "o", color="black")
    axis.set(xlabel="an augmentation's probability of the pseudo-label", ylim=(0, 3.5), xlim=(0, 1))
    axis.set_title(f"The head {verdict} the pseudo-label ($p^b_i = {own}$)")
axes[0].set_ylabel("loss")
axes[0].legend()
show_figure(
    "The two cluster losses for one augmentation. The dot, at the least of their sum, is what the "
    "augmentation is taught to predict.",
    "Two panels of cross-entropy, consistency and their sum against a probability. The minimum is at 0.95 "
    "in the first and 0.55 in the second.",
)

# %% [markdown]
# When the head's prediction for
# the original text agrees with the pseudo-label, both losses pull the same way. When it does not, the augmentation is
# taught a compromise, halfway between the two (exercise 2), and a wrong pseudo-label does less harm.
#
# ### The alignment loss: agree with the other module
#
# The last green arrow asks both modules to put a text in the same cluster:
#
# $$
# \mathcal{L}_\text{Align} = \frac{1}{N} \sum_{i=1}^{N} \mathrm{KL} \big( p^b_i \,\|\, p^t_i \big). \tag{9}
# $$


# %%
def alignment(encoder_logits, tfidf_logits):
    return kl(encoder_logits, tfidf_logits).mean()


any_logits = torch.randn(len(batch), K)
assert_close(alignment(logits, any_logits), losses.alignment_loss(logits, any_logits))

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.2, 3.9))
surface = kl(two_clusters(p)[None, :], two_clusters(p)[:, None])
filled = axis.contourf(p, p, surface, levels=np.linspace(0, 2.5, 11), extend="max")
figure.colorbar(filled, label=r"$\mathrm{KL}(p^b_i \,\|\, p^t_i)$")
for name, (x, y), offset in [("A", (0.5, 0.98), (8, -14)), ("B", (0.98, 0.5), (-18, 4))]:
    axis.plot(x, y, "o", color=RED, clip_on=False)
    axis.annotate(name, (x, y), xytext=offset, textcoords="offset points", weight="bold", color=RED)
axis.set(
    xlabel="encoder module's probability of cluster 1", ylabel="TF-IDF module's probability of cluster 1"
)
axis.set_aspect("equal")
show_figure(
    "The alignment loss with two clusters. It is steepest where the TF-IDF module is sure and the encoder "
    "module disagrees.",
    "A contour plot of the KL divergence over the two modules' probabilities, zero on the diagonal, with "
    "points A and B marked.",
)
say(
    "The loss is zero along the diagonal, but it is not symmetric about it. At A the TF-IDF module is sure and the "
    f"encoder module is torn, which costs {kl(two_clusters(0.5), two_clusters(0.98)):.2f}. At B their roles are "
    f"swapped, and the cost is only {kl(two_clusters(0.98), two_clusters(0.5)):.2f}. So $p^t_i$ is taught to cover "
    "every cluster that $p^b_i$ finds plausible, and $p^b_i$ to stay away from clusters that $p^t_i$ rules out."
)

# %% [markdown]
# This loss compares cluster $c$ of one module with cluster $c$ of the other, so both must number their clusters in
# the same way. We will see to that by starting both from one partition.
#
# With a weight $\lambda$ for the alignment, the encoder module's whole loss is
#
# $$
# \mathcal{L}_B = \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda \, \mathcal{L}_\text{Align} . \tag{10}
# $$
#
# ## The TF-IDF module
#
# We could treat $t_i$ in the same way, but a contrastive loss is free to discard whatever does not help to pick the
# positive, and keywords are what this module is for. So it is a *generative* model: its representation must hold enough
# to reconstruct the words. The model supposes that the corpus came about like this.
#
# 1. For each text, draw a cluster $c_i$, with probabilities $p(c) = \pi_c$.
# 2. Draw the text's representation from that cluster's Gaussian,
#    $p(h \mid c) = \mathcal{N} \big( h;\, \mu_c,\, \operatorname{diag} \sigma_c^2 \big)$, with mean $\mu_c$
#    and variances $\sigma_c^2$. (This $\mathcal{N}$ is the normal density, not a set of neighbours.)
# 3. Draw each of its words from $\operatorname{softmax}(E h^t_i)$. The matrix $E$ has one row for each word of the
#    vocabulary. The probability of all the words is $p(t_i \mid h^t_i)$.
# 4. Draw each of its $L$ neighbours *in the encoder's graph*, preferring texts with a similar representation. This
#    is the downward green arrow:
#
# $$
# p(\mathcal{G}^b_i \mid H) = \prod_{j \in \mathcal{N}^b_i} \frac{\Delta(h^t_i, h^t_j)}{\sum_{k \ne i} \Delta(h^t_i, h^t_k)} , \tag{13}
# $$
#
# where $H$ stands for all of $h^t_1, \dots, h^t_N$. Multiplying the four steps over all texts gives the joint
# probability:
#
# $$
# \prod_{i=1}^{N} p(t_i \mid h^t_i) \; p(\mathcal{G}^b_i \mid H) \; p(h^t_i \mid c_i) \; p(c_i) . \tag{12}
# $$
#
# Steps 3 and 4 are about things we can see. Minus the logarithm of their probability is the **reconstruction loss**,
#
# $$
# R_i = -\log p(t_i \mid h^t_i) - \log p(\mathcal{G}^b_i \mid H).
# $$
#
# The package's `GMVAE` (a variational autoencoder with a Gaussian mixture) holds the parameters. Here we write its
# losses, and [chapter 4](04_gmvae_bound.ipynb) builds the networks.

# %%
tfidf_module = gmvae.GMVAE(t.shape[1], K, hidden_size=128, latent_size=32)


def word_loss(module, h, t):
    return -((t > 0) * module.decoder(h).log_softmax(dim=1)).sum(dim=1)


def graph_loss(h, graph):
    delta = (cosines(h, h) / TAU).exp()
    return -(delta.gather(1, graph) / (delta.sum(dim=1) - delta.diag())[:, None]).log().sum(dim=1)


any_h, graph = torch.randn(N, 32), torch.tensor(from_embeddings)
assert_close(word_loss(tfidf_module, any_h, t), tfidf_module.word_loss(any_h, t))
assert_close(graph_loss(any_h, graph), gmvae.graph_loss(any_h, graph, TAU))

# %% [markdown]
# The graph term is InfoNCE again, with the whole corpus as the negatives. In training we will replace it by $L$ times
# InfoNCE on a batch, with one sampled neighbour as the positive; chapter 4 measures what that changes.
#
# ### The evidence lower bound
#
# We would like to maximise the probability of what we see, $p(X)$, where $X$ stands for all the words and the graph.
# That means summing the joint probability over every value of the hidden variables $Z$, the representations and the
# clusters, which is out of reach. So we bring in a **variational posterior** $q(Z)$: a distribution of our own
# choosing, which stands in for the true posterior $p(Z \mid X)$. For any such distribution, with $\mathbb{E}_q$ the
# mean under it,
#
# $$
# \begin{aligned}
# -\log p(X) &= -\log \mathbb{E}_{q} \left[ \frac{p(X, Z)}{q(Z)} \right] \\
# &\le -\mathbb{E}_{q} \left[ \log \frac{p(X, Z)}{q(Z)} \right] .
# \end{aligned}
# $$
#
# The equality multiplies and divides by $q(Z)$ inside the sum. The inequality is Jensen's: $-\log$ is convex, so its
# value at a mean is at most the mean of its values. The right side is the *negative evidence lower bound*, or
# negative ELBO. It is a loss that we can estimate by sampling, and pushing it down pushes down a ceiling on
# $-\log p(X)$.
#
# Let $q$ treat each text on its own, as $q(h, c \mid t_i)$. (This $q$ is a distribution, not the pseudo-label
# $q_i$.) The logarithm of a product is a sum, so the bound splits into one term for each text. Writing $h$ and $c$
# for $h^t_i$ and $c_i$, that term is
#
# $$
# \ell_i = \mathbb{E}_q \left[ R_i + \log \frac{q(h, c \mid t_i)}{p(h \mid c) \, p(c)} \right] . \tag{14}
# $$
#
# Through the graph, $R_i$ also holds the other texts' representations, so its mean is over their posteriors too.
#
# For $h$, the variational posterior is a Gaussian whose mean and variance an *inference network* computes from the
# TF-IDF vector: $q(h \mid t_i) = \mathcal{N} \big( h;\, \mu(t_i),\, \operatorname{diag} \sigma^2(t_i) \big)$. One
# network serves every text, in place of an optimisation for each, which is called **amortised inference**. For $c$ we
# have a free choice, and the rest of the chapter turns on it.
#
# ### First choice: the mixture's own posterior
#
# Given $h$, Bayes' rule already says which cluster it came from:
#
# $$
# p(c \mid h) = \frac{p(h \mid c) \, p(c)}{p(h)}, \qquad p(h) = \sum_{c=1}^{K} p(h \mid c) \, p(c).
# $$
#
# Choose $q(h, c \mid t_i) = q(h \mid t_i) \, p(c \mid h)$. The denominator in equation 14 is
# $p(h \mid c) \, p(c) = p(h) \, p(c \mid h)$, so $p(c \mid h)$ cancels and $c$ disappears:
#
# $$
# \begin{aligned}
# \ell_i^\text{elbo} &= \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big], \\
# \mathcal{L}_\text{ELBO} &= \frac{1}{N} \sum_{i=1}^{N} \ell_i^\text{elbo} .
# \end{aligned} \tag{15}
# $$
#
# In words: reconstruct the text, stay uncertain where you can, and lie where the mixture is dense. The mean of
# $\log q$ is minus the Gaussian's entropy, which has a closed form. The rest we estimate at one sample of $h$.


# %%
def log_joint(prior, h):
    """log p(h | c) p(c), with one column for each cluster."""
    components = Normal(prior.means, (prior.log_variances / 2).exp())
    return components.log_prob(h[:, None]).sum(dim=2) + prior.weight_logits.log_softmax(dim=0)


def entropy(posterior):
    return Normal(posterior.mean, (posterior.log_variance / 2).exp()).entropy().sum(dim=1)


def elbo(R, posterior, h, prior):
    return R - entropy(posterior) - log_joint(prior, h).logsumexp(dim=1)


prior, posterior = tfidf_module.prior, tfidf_module.encode(t[batch])
h = posterior.sample()
neighbour_h = tfidf_module.encode(t[draw_neighbour(graph, batch)]).sample()
R = word_loss(tfidf_module, h, t[batch]) + L * info_nce(h, neighbour_h)
assert_close(elbo(R, posterior, h, prior), gmvae.negative_elbo(R, posterior, h, prior))

# %% [markdown]
# The module's two outputs are averages under the variational posterior:
#
# $$
# h^t_i = \mathbb{E}_{q(h \mid t_i)} [h] = \mu(t_i), \qquad p^t_i[c] = \mathbb{E}_{q(h \mid t_i)} \big[ p(c \mid h) \big] . \tag{16, 17}
# $$
#
# In one dimension, with two clusters, we can draw all of this.

# %%
line = torch.linspace(-6, 6, 1201)
toy_means, toy_weights = torch.tensor([-1.5, 1.5]), torch.tensor([0.6, 0.4])
toy_log_joint = Normal(toy_means, 1).log_prob(line[:, None]) + toy_weights.log()
toy_q = Normal(-0.4, 0.7).log_prob(line).exp()
toy_mass = toy_q / toy_q.sum()  # a sum against these weights is an expectation under q
toy_p_t = toy_mass @ toy_log_joint.softmax(dim=1)

# %% tags=["hide-input"]
figure, (above, below) = plt.subplots(2, figsize=(7, 4.2), sharex=True)
for cluster, colour in enumerate([BLUE, ORANGE]):
    density = toy_log_joint[:, cluster].exp()
    above.fill_between(
        line, density, color=colour, alpha=0.4, lw=0, label=f"$p(h \\mid c)\\,p(c)$, $c = {cluster + 1}$"
    )
above.plot(line, toy_q, color="black", label=r"$q(h \mid t_i)$")
above.set(ylabel="density", xlim=(-4.5, 4.5))
above.legend()
below.plot(line, toy_log_joint.softmax(dim=1)[:, 0], color=BLUE, label=r"$p(c = 1 \mid h)$")
below.axhline(toy_p_t[0], color="black", ls="--", lw=1, label="its mean under $q$: $p^t_i[1]$")
below.set(xlabel="representation $h$", ylabel="probability")
below.legend(loc="lower left")
show_figure(
    "The coloured hills are the clusters, and the black curve is one text's variational posterior. It "
    "straddles the border, so the cluster depends on which $h$ is drawn, and $p^t_i$ averages over the "
    "draws.",
    "Two overlapping Gaussian hills with a narrower curve across their border, above an S-shaped curve of "
    "the first cluster's probability.",
)

# %% [markdown]
# This module has its own copy of the alignment loss, with a weight $\lambda'$. Its whole loss is
#
# $$
# \mathcal{L}_T = \mathcal{L}_\text{ELBO} + \lambda' \, \mathcal{L}_\text{Align} . \tag{18}
# $$
#
# ## Three ways to train
#
# ### Alternating, and joint
#
# The plain reading of co-training is to take turns: a step on $\mathcal{L}_B$ with the TF-IDF module fixed, then a
# step on $\mathcal{L}_T$ with the encoder module fixed. But the two losses have only the alignment in common, and
# they agree about it, so we may as well add them. With a weight $\lambda_1$ on the second,
#
# $$
# \begin{aligned}
# \mathcal{L}_\text{Joint} &= \mathcal{L}_B + \lambda_1 \mathcal{L}_T \\
# &= \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}_\text{ELBO} \\
# &\qquad + (\lambda + \lambda_1 \lambda') \, \mathcal{L}_\text{Align} \\
# &= \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \big( \mathcal{L}_\text{ELBO} + \lambda_2 \mathcal{L}_\text{Align} \big),
# \end{aligned} \tag{19}
# $$
#
# where $\lambda_2 = \lambda' + \lambda / \lambda_1$. It is one objective, but the alignment
# still looks like a penalty added by hand, with a weight to tune.
#
# ### Second choice: the encoder module as the posterior
#
# The bound holds for *any* variational posterior, and we have another opinion about each text's cluster at hand. Choose
# $q(h, c \mid t_i) = q(h \mid t_i) \, p^b_i[c]$ in equation 14, and call the result $\ell'_i$:
#
# $$
# \begin{aligned}
# \ell'_i = \mathbb{E}_{q(h \mid t_i)} \bigg[ & R_i + \log q(h \mid t_i) \\
# & + \sum_{c} p^b_i[c] \log \frac{p^b_i[c]}{p(h \mid c) \, p(c)} \bigg] .
# \end{aligned}
# $$


# %%
def unified_elbo(R, posterior, h, prior, encoder_logits):
    log_p_b = encoder_logits.log_softmax(dim=1)
    return R - entropy(posterior) + (log_p_b.exp() * (log_p_b - log_joint(prior, h))).sum(dim=1)


assert_close(
    unified_elbo(R, posterior, h, prior, logits),
    gmvae.unified_negative_elbo(R, posterior, logits, prior, h=h),
)

# %% [markdown]
# How does it compare with the first choice? Write the denominator as $p(h) \, p(c \mid h)$ once more. The factor
# $p(h)$ does not depend on $c$, and the $p^b_i[c]$ sum to 1, so it comes out of the sum:
#
# $$
# \begin{aligned}
# \ell'_i &= \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big] \\
# &\qquad + \mathbb{E}_{q(h \mid t_i)} \bigg[ \sum_{c} p^b_i[c] \log \frac{p^b_i[c]}{p(c \mid h)} \bigg] \\
# &= \ell_i^\text{elbo} + \mathbb{E}_{q(h \mid t_i)} \Big[ \mathrm{KL} \big( p^b_i \,\|\, p(c \mid h) \big) \Big] .
# \end{aligned}
# $$
#
# **The new ELBO is the old one plus an alignment loss.** Nobody added that term. It is the price of using the other
# module's prediction in place of the model's own posterior, and the price is zero when the two agree. The identity
# holds for every single draw of $h$:

# %%
assert_close(
    unified_elbo(R, posterior, h, prior, logits),
    elbo(R, posterior, h, prior) + kl(logits, log_joint(prior, h)),
)

# %% [markdown]
# One difference remains. Here the mean over $h$ is outside the KL, while in $\mathcal{L}_\text{Align}$ it is inside,
# in the definition of $p^t_i$. Jensen's inequality, once more, says that
# $\mathbb{E} [-\log p(c \mid h)] \ge -\log \mathbb{E} [p(c \mid h)] = -\log p^t_i[c]$. Multiply by $p^b_i[c]$, sum over
# $c$, and add $\sum_c p^b_i[c] \log p^b_i[c]$ to both sides: the mean of the KL is at least
# $\mathrm{KL}(p^b_i \,\|\, p^t_i)$. That proves the paper's bound, for one text and averaged over all:
#
# $$
# \begin{aligned}
# \ell_i^\text{elbo} + \mathrm{KL} \big( p^b_i \,\|\, p^t_i \big) &\le \ell'_i, \\
# \mathcal{L}_\text{ELBO} + \mathcal{L}_\text{Align} &\le \mathcal{L}'_\text{ELBO} = \frac{1}{N} \sum_{i=1}^{N} \ell'_i .
# \end{aligned} \tag{20, 21}
# $$

# %%
inside = kl(two_clusters(p), toy_p_t.log())
outside = kl(two_clusters(p)[:, None], toy_log_joint) @ toy_mass
assert (outside >= inside).all()

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 3.3))
axis.plot(p, outside, color=PURPLE, lw=2, label=r"$\ell'_i$")
axis.fill_between(p, inside, outside, color=PURPLE, alpha=0.15, lw=0, label="the gap in Jensen's inequality")
axis.plot(p, inside, color=GREEN, lw=2, label=r"$\ell_i^\mathrm{elbo} + \mathrm{KL}(p^b_i \,\|\, p^t_i)$")
axis.axhline(0, color=GREY, ls="--", label=r"$\ell_i^\mathrm{elbo}$")
for curve, colour in [(outside, PURPLE), (inside, GREEN)]:
    axis.plot(p[curve.argmin()], curve.min(), "o", color=colour)
axis.set(
    xlabel="encoder module's probability of cluster 1",
    ylabel=r"loss above $\ell_i^\mathrm{elbo}$",
    xlim=(0, 1),
)
axis.legend()
show_figure(
    "The text of the previous figure, as the encoder module changes its mind. The old ELBO does not "
    "notice. The new one lies above the old one plus the alignment everywhere, and both are lowest where "
    "the modules roughly agree.",
    "Two U-shaped curves, one above the other with the gap shaded, over a flat dashed line at zero.",
)

# %% [markdown]
# So set $\lambda_2 = 1$ in equation 19, and replace the bracket by its upper bound. This gives COTC's objective:
#
# $$
# \boxed{\; \mathcal{L}'_\text{Joint} = \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \, \mathcal{L}'_\text{ELBO} \;} \tag{22}
# $$
#
# One weight is left, which the paper sets to $\lambda_1 = 0.1$. After training, a text's cluster is the largest entry
# of $p^b_i$.
#
# ## Putting it together
#
# Here are all six losses on one batch, from the functions above. As in the paper, $p^t_i$ is estimated at the one
# sample of $h$.


# %%
def all_losses(encoder_module, tfidf_module, batch, pseudo_labels, graph_for_encoder, graph_for_tfidf):
    _, logits = encoder_module(b[batch])
    augmented_h, augmented_logits = zip(*map(encoder_module, augment(batch, graph_for_encoder)), strict=True)

    prior, posterior = tfidf_module.prior, tfidf_module.encode(t[batch])
    h = posterior.sample()
    neighbour_h = tfidf_module.encode(t[draw_neighbour(graph_for_tfidf, batch)]).sample()
    R = word_loss(tfidf_module, h, t[batch]) + L * info_nce(h, neighbour_h)
    return {
        "Contr": contrastive(augmented_h),
        "CE": cross_entropy(augmented_logits, pseudo_labels[batch]),
        "Consist": consistency(logits, augmented_logits),
        "Align": alignment(logits, log_joint(prior, h)),
        "ELBO": elbo(R, posterior, h, prior).mean(),
        "ELBO′": unified_elbo(R, posterior, h, prior, logits).mean(),
    }


# %% [markdown]
# ### Pre-training
#
# Two untrained modules have nothing to teach each other, so each is pre-trained. The TF-IDF module learns to
# reconstruct its words and the graph of the raw TF-IDF vectors, under a weak pull towards a single Gaussian. Then one
# **initial partition**, here by K-Means on the embeddings, trains the cluster head and places the mixture's
# components, so that cluster $c$ means the same in both.

# %%
from sklearn.cluster import KMeans


def step(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


optimiser = torch.optim.Adam(tfidf_module.parameters(), lr=5e-3)
for batch in torch.randint(N, (250, 128)):
    posterior = tfidf_module.encode(t[batch])
    h = posterior.sample()
    neighbour_h = tfidf_module.encode(t[draw_neighbour(word_graph, batch)]).sample()
    R = word_loss(tfidf_module, h, t[batch]) + L * info_nce(h, neighbour_h)
    step(optimiser, (R + 0.1 * posterior.kl_to_standard_normal()).mean())

start = torch.tensor(KMeans(K, n_init=3, random_state=seed).fit_predict(b.numpy())).long()
tfidf_module.prior.start_from(tfidf_module.encode(t), start)

optimiser = torch.optim.Adam(encoder_module.parameters(), lr=2e-3)
for batch in torch.randint(N, (60, 128)):
    step(optimiser, cross_entropy([encoder_module(F.dropout(b[batch], 0.3))[1]], start[batch]))

# %% [markdown]
# ### Which loss teaches which part?
#
# We can ask PyTorch: differentiate each loss with respect to each group of parameters.

# %%
parts = {
    "shared\nlayer": encoder_module.shared.parameters(),
    "head $f$": encoder_module.f.parameters(),
    "head $g$": encoder_module.g.parameters(),
    "inference\nnetwork": [tfidf_module.word_weights, *tfidf_module.to_mean.parameters()],
    "word\nmatrix $E$": tfidf_module.decoder.parameters(),
    "mixture\n$\\pi, \\mu_c, \\sigma_c$": tfidf_module.prior.parameters(),
}
parts = {name: list(parameters) for name, parameters in parts.items()}


def gradient_norm(loss, parameters):
    gradients = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in gradients]).norm().item()


values = all_losses(encoder_module, tfidf_module, torch.arange(128), start, word_graph, graph)
norms = pd.DataFrame(
    {part: {name: gradient_norm(loss, parts[part]) for name, loss in values.items()} for part in parts}
)
assert norms.loc["ELBO", "head $g$"] == 0 < norms.loc["ELBO′", "head $g$"]
assert np.allclose(norms.loc["ELBO′"].iloc[:3], norms.loc["Align"].iloc[:3], rtol=1e-2, atol=1e-4)

# %% tags=["hide-input"]
import seaborn as sns

figure, axis = plt.subplots(figsize=(6.6, 3.4))
sns.heatmap(
    norms > 0, annot=norms, fmt=".2f", mask=norms == 0, cmap=[BLUE], cbar=False, linewidths=2, ax=axis
)
axis.axvline(3, color="black", lw=1)
axis.tick_params(rotation=0, length=0)
axis.set(xlabel="parameters", ylabel="loss")
for x, name in [(1.5, "Encoder module"), (4.5, "TF-IDF module")]:
    axis.text(x, -0.2, name, ha="center", weight="bold")
show_figure(
    "The length of each loss's gradient in each group of parameters. A blank is exactly zero.",
    "A grid of six losses by six groups of parameters. Only the rows of the alignment and the new ELBO "
    "are filled in both modules.",
)

# %% [markdown]
# The first three losses stay on the left of the line, and the old ELBO
# stays on the right: the graphs do carry information across, but as fixed data, with no gradient. Only the alignment
# and the new ELBO, written ELBO′, reach both modules.
#
# Compare those two rows on the left. They are equal, because with one sample of $h$ the new ELBO *is* the old one
# plus the alignment. Equation 22 does not open a path for gradients that equation 19 lacks. What it gives is a
# reason for the alignment term, and for its weight.
#
# ### Training
#
# Before each epoch we refresh the pseudo-labels and both graphs. A text without a single known word has no meaningful
# $h^t_i$, so it gets no TF-IDF neighbours. To score the TF-IDF module, we read its cluster at the mean $h^t_i$.

# %%
from shorttext_core.transport import adaptive_transport


@torch.no_grad()
def refresh(encoder_module, tfidf_module):
    h_b, logits = encoder_module(b)
    h_t = tfidf_module.encode(t).mean
    graph_t = neighbours(h_t)
    graph_t[t.sum(dim=1) == 0] = -1
    plan = adaptive_transport(logits.softmax(dim=1), epsilon1=0.1, epsilon2=0.1).plan  # see chapter 3
    clusters = logits.argmax(dim=1), log_joint(tfidf_module.prior, h_t).argmax(dim=1)
    return plan.argmax(dim=1), graph_t, neighbours(h_b), clusters


# %% [markdown]
# A way of training is a list of turns, each an objective and the modules that it updates. As a control we add
# *apart*, which has no alignment and in which each module keeps its own graph. It differs from the others only by
# the green arrows.


# %%
def encoder_side(loss):
    return loss["Contr"] + loss["CE"] + loss["Consist"]


LAMBDA1 = 0.1
schedules = {
    "apart": [(lambda loss: encoder_side(loss) + LAMBDA1 * loss["ELBO"], "both")],
    "alternating (eq 10, 18)": [
        (lambda loss: encoder_side(loss) + LAMBDA1 * loss["Align"], "encoder"),
        (lambda loss: loss["ELBO"] + loss["Align"], "tfidf"),
    ],
    "unified (eq 22)": [(lambda loss: encoder_side(loss) + LAMBDA1 * loss["ELBO′"], "both")],
}

# %%
from copy import deepcopy

from shorttext_core.metrics import clustering_accuracy


def train(name, epochs=12):
    torch.manual_seed(seed)
    modules = nn.ModuleDict({"encoder": deepcopy(encoder_module), "tfidf": deepcopy(tfidf_module)})
    turns = [
        (objective, torch.optim.Adam((modules if who == "both" else modules[who]).parameters(), lr=2e-3))
        for objective, who in schedules[name]
    ]
    history = []
    for epoch in range(epochs + 1):
        pseudo_labels, graph_t, graph_b, (from_b, from_t) = refresh(*modules.values())
        scores = [clustering_accuracy(classes, clusters.numpy()) for clusters in (from_b, from_t)]
        history.append([*scores, (from_b == from_t).float().mean().item()])
        if epoch == epochs:
            return pd.DataFrame(history, columns=["encoder", "tfidf", "agreement"])
        graphs = (graph_b, graph_t) if name == "apart" else (graph_t, graph_b)
        for batch in torch.randperm(N).split(128):
            for objective, optimiser in turns:
                step(optimiser, objective(all_losses(*modules.values(), batch, pseudo_labels, *graphs)))


histories = {name: train(name) for name in schedules}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(8.8, 3.3))
titles = {"encoder": "Encoder module", "tfidf": "TF-IDF module", "agreement": "Both modules"}
for axis, (column, title) in zip(axes, titles.items(), strict=True):
    for (name, history), colour in zip(histories.items(), [GREY, GREEN, PURPLE], strict=True):
        axis.plot(100 * history[column], color=colour, lw=2, label=name)
    axis.set(title=title, xlabel="epoch")
    axis.set_ylabel("texts they agree on (%)" if column == "agreement" else "accuracy (%)")
    axis.xaxis.get_major_locator().set_params(integer=True)
axes[1].sharey(axes[0])
axes[0].autoscale()
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show_figure(
    "Three ways to train, from one initial partition. The distance between the grey curve and the "
    "coloured ones is what the exchange is worth here.",
    "Three line plots against the epoch: the accuracy of each module, and their agreement, when trained "
    "apart, alternately and with the unified objective.",
)

apart, alternating, unified = (history.iloc[-1] for history in histories.values())
if is_default_run:
    assert unified["agreement"] > apart["agreement"] and unified["encoder"] > apart["encoder"]
conclude(
    corpus,
    f"The initial partition has an accuracy of {clustering_accuracy(classes, start.numpy()):.1%}. Trained apart, the "
    f"encoder module ends at {apart['encoder']:.1%} and the TF-IDF module at {apart['tfidf']:.1%}, and they agree on "
    f"{apart['agreement']:.0%} of the texts. Under the unified objective they end at {unified['encoder']:.1%} and "
    f"{unified['tfidf']:.1%}, and agree on {unified['agreement']:.0%}. Alternating takes the encoder module to "
    f"{alternating['encoder']:.1%}, with two passes over each batch in place of one.",
)

# %% [markdown]
# The joint loss of equation 19 has no curve of its own, since with $\lambda_2 = 1$ and one sample of $h$ it is the
# unified one.
#
# This is one seed, a small sample and a frozen encoder, with pseudo-labels that are set for classes of similar size.
# It shows the machinery at work and is no benchmark. [Chapter 5](05_cotc.ipynb) trains the package's `COTC` on a whole
# corpus.
#
# ### The networks at full size
#
# Ours were toys. These are the networks of the paper's Tables 10 and 11, for embeddings of 768 numbers and a vocabulary
# of 2,048 words. An arrow is a linear layer.
#
# | Part | In the paper, and in the `"paper"` preset | In the default preset |
# |---|---|---|
# | Shared by $f$ and $g$ | The encoder, fine-tuned | 768 → 256, ReLU |
# | Projection head $f$ | 768 → 768, ReLU, → 128, unit length | 256 → 128, unit length |
# | Cluster head $g$ | Twice (dropout, 768 → 768, ReLU), then → $K$ | 256 → $K$ |
# | Mean $\mu(t)$ | 2,048 → 2,048, ReLU, → 128, tanh | 2,048 → 256, ReLU, → 128, a wider tanh |
# | Spread $\sigma(t)$ | Its own 2,048 → 2,048, ReLU, → 128, exp | The mean's hidden layer, → 128, exp |
# | Decoder | 128 → 2,048, softmax | The same |
# | Mixture | $\pi_c$, $\mu_c$ and $\sigma_c$ for each cluster | The same |
#
# Table 10 also ends $g$ with a softmax, before equation 6 applies another. Only one is meant: a softmax of numbers
# between 0 and 1 could never make one cluster more than $e \approx 2.7$ times as likely as another. Counting the
# weights of each column checks it against the package.

# %%
from shorttext_core.cotc.network import Network


def weights(*sizes):
    return sum((inputs + 1) * outputs for inputs, outputs in zip(sizes, sizes[1:], strict=False))


in_both = weights(128, 2048) + K * (1 + 2 * 128)
counts = {
    "paper": weights(768, 768, 128) + weights(768, 768, 768, K) + 2 * weights(2048, 2048, 128) + in_both,
    "small": weights(768, 256, 128) + weights(256, K) + weights(2048, 256, 128) + weights(256, 128) + in_both,
}
for architecture, count in counts.items():
    assert count == sum(weight.numel() for weight in Network(768, 2048, K, architecture).parameters())
say(
    f"Beside the encoder, the paper trains {counts['paper']:,} weights, and the default preset {counts['small']:,}."
)

# %% [markdown]
# ## Summary
#
# | Loss | Equation | What it asks | What it takes from the other module |
# |---|---|---|---|
# | Contr | 4 | Augmentations of a text have similar representations | The third augmentation, from $\mathcal{G}^t$ |
# | CE | 7 | Every augmentation predicts the pseudo-label | The third augmentation |
# | Consist | 8 | Every augmentation predicts what the text predicts | The third augmentation |
# | Align | 9 | The modules predict the same cluster | Its cluster probabilities |
# | ELBO | 15 | The representation reconstructs words and neighbours, and lies in a cluster | The graph $\mathcal{G}^b$ |
# | ELBO′ | 21 | The same, in the cluster that the encoder module names | $\mathcal{G}^b$ and $p^b_i$ |
#
# - The modules exchange neighbours and cluster probabilities, never coordinates.
# - An ELBO holds for any variational posterior. With the encoder module's prediction as the posterior of the cluster,
#   it equals the usual ELBO plus an alignment term.
# - COTC minimises $\mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}'_\text{ELBO}$, and
#   refreshes the graphs and the pseudo-labels as it goes.
#
# We took two parts on trust. [Chapter 3](03_optimal_transport.ipynb) derives the pseudo-labels, and
# [chapter 4](04_gmvae_bound.ipynb) looks inside the TF-IDF module, and ends with all of COTC on one page.
#
# ## History and further reading
#
# *Co-training* and its word *view* come from Blum and Mitchell (1998), who trained one classifier on the words of a web
# page and another on the words of the links to it, each labelling examples for the other. Bickel and Scheffer (2004)
# carried the idea to clustering. Papers on contrastive learning also say "view" for an augmentation; this book never
# does.
#
# InfoNCE is from van den Oord et al. (2018), and the form with a projection head and a batch of negatives from SimCLR
# (Chen et al., 2020). SCAN (Van Gansbeke et al., 2020) clusters images by asking nearest neighbours to agree, as the
# third augmentation does. For the ELBO, read Blei et al. (2017).
#
# Li et al. (2024) name three limits of COTC: it must be told $K$, its two modules need learning rates of their own,
# and the second module costs time and memory.
#
# ## Exercises
#
# **1.** Suppose that $f$ maps every text to the same vector. What is $\mathcal{L}_\text{Contr}$ on a batch of $B$
# texts? Now suppose that $g$ puts every text in cluster 1 with certainty, and that the pseudo-labels follow it. What
# is $\mathcal{L}_\text{Cluster}$?
#
# <details><summary>Solution</summary>
#
# All $2B - 1$ candidates have the same score, so each $\ell_{im} = 1 / (2B - 1)$ and the loss is $2 \log (2B - 1)$:
# the loss of a choice at random. The negatives guard against collapse. The cluster losses have no such guard. Both are
# zero, their least possible value, which is why the pseudo-labels must not simply follow the head.
#
# </details>
#
# **2.** Hold $q_i$ and $p^b_i$ fixed. Which prediction $p'$ for an augmentation minimises
# $-q_i^\top \log p' + \mathrm{KL}(p^b_i \,\|\, p')$?
#
# <details><summary>Solution</summary>
#
# Let $m = (q_i + p^b_i) / 2$. The terms that hold $p'$ are $-2 \sum_c m[c] \log p'[c]$, which is
# $2 \, \mathrm{KL}(m \,\|\, p')$ plus a constant. So $p' = m$. Together, the two losses are a cross-entropy against the
# average of the pseudo-label and the head's own prediction.
#
# </details>
#
# **3.** Renumber the mixture's components, and change nothing else. Which of the six losses change?
#
# <details><summary>Solution</summary>
#
# Only Align and ELBO′. The old ELBO sees the mixture through the sum $p(h) = \sum_c p(h \mid c) \, p(c)$, which has no
# order. So two modules could find the same partition and still pay a large alignment loss, and gradient descent is a
# poor way to undo a permutation. The shared initial partition avoids the problem.
#
# </details>
#
# **4.** In `schedules`, the alternating turns use $\lambda = \lambda_1$ and $\lambda' = 1$. Show that each module then
# gets the same gradient as from equation 19 with $\lambda_2 = 1$, up to a constant factor. Why does the formula
# $\lambda_2 = \lambda' + \lambda / \lambda_1$ give 2?
#
# <details><summary>Solution</summary>
#
# The encoder module does not appear in $\mathcal{L}_\text{ELBO}$, so its gradient from equation 19 is that of
# $\mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}_\text{Align}$, which is
# $\mathcal{L}_B$. The TF-IDF module appears only in the bracket, so its gradient is $\lambda_1$ times that of
# $\mathcal{L}_T$, and Adam ignores a constant factor. In the sum $\mathcal{L}_B + \lambda_1 \mathcal{L}_T$ each module
# feels *both* copies of the alignment, while in taking turns it feels only its own. So at these weights, alternating
# and joint training differ only in whether the modules step one after the other or together.
#
# </details>
#
# **5.** Which green arrow matters more? Add a schedule that exchanges the graphs but has no alignment, and compare it
# with the others.
#
# <details><summary>Solution</summary>
#
# `train` exchanges the graphs under any name but `"apart"`, so it is enough to reuse that objective:
#
# ```python
# schedules["graphs only"] = schedules["apart"]
# train("graphs only").iloc[-1]
# ```
#
# Its distance from *apart* is the worth of the graphs, and its distance from *unified* that of the alignment. Try
# several seeds before you trust a small difference.
#
# </details>
