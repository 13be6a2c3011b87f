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
# [Chapter 1](01_short_texts.ipynb) gave each text two views: an encoder's embedding, which captures what its words mean, and a
# TF-IDF vector, which records exactly which words it contains. COTC, the *co-training clustering* of Li et al. (2024), clusters
# each view with a neural network of its own, called a *module*, and lets the two modules teach each other. This chapter
# introduces the modules' six losses, and shows how they combine into one objective.
#
# We write each loss from its equation and check it against the package. We then show that the loss that makes the modules agree
# follows from one of the others, and train a small COTC with the parts that we have built. You need the softmax, expectations and
# a little PyTorch. "The paper" means Li et al. (2024), and we use its equation numbers.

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
import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.distributions import Normal
from torch.nn import functional as F
from torch.testing import assert_close

from shorttext_book.chapters import derivation_plots as plots
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import use_style
from shorttext_core.cotc import gmvae, losses

use_style()
torch.manual_seed(seed)
corpus = load_corpus(corpus_name)
is_default_run = (corpus.name, seed) == ("stackoverflow", 0)  # the prose describes this run

# %% [markdown]
# ## The two modules
#
# We have $N$ texts $x_1, \dots, x_N$ and want $K$ clusters. Text $x_i$ has an embedding $b_i = \mathcal{B}(x_i)$ from
# an encoder $\mathcal{B}$, such as BERT, and a TF-IDF vector $t_i$. The **encoder module** $\mathcal{F}_B$ reads the
# embedding, and the **TF-IDF module** $\mathcal{F}_T$ reads the TF-IDF vector. Each module has two outputs:
#
# - a **representation**, $h^b_i$ or $h^t_i$, which is a short vector that should be similar for texts on one topic;
# - the **cluster probabilities**, $p^b_i$ or $p^t_i$, which are $K$ numbers that sum to 1.
#
# Each module learns with the help of the other module's outputs for all the texts:
#
# $$
# \begin{aligned}
# h^b_i,\, p^b_i &= \mathcal{F}_B \big( b_i;\ \{h^t_j\},\, \{p^t_j\} \big), \\
# h^t_i,\, p^t_i &= \mathcal{F}_T \big( t_i;\ \{h^b_j\},\, \{p^b_j\} \big).
# \end{aligned} \tag{1, 2}
# $$
#
# The arguments after the semicolon are used only in training. A trained module needs nothing but its own input.

# %% tags=["hide-input"]
plots.two_modules()
show_figure(
    "COTC's two modules. Each coloured band is a clustering method that could run alone, and its dashed arrow "
    "shows how it learns without labels. The three green arrows between the bands are the co-training.",
    "A diagram. A text feeds an encoder module and a TF-IDF module, each with a representation and "
    "cluster probabilities. Two graphs and an alignment join them.",
)

# %% [markdown]
# The modules tell each other *which texts are neighbours*, and they are trained to agree on *which cluster a text is in*. The
# rest of the chapter explains the diagram one arrow at a time. Our running example is a random sample of the corpus. Its true
# classes give us $K$ and a score at the end, and take no part in training.

# %%
from sklearn.preprocessing import scale

from shorttext_core.text.encoders import embed
from shorttext_core.text.words import Vocabulary

rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:2000]
texts, classes = [corpus.texts[row] for row in rows], corpus.labels[rows]
N, K, L = len(texts), len(set(classes)), 10

b = torch.tensor(scale(embed(texts).astype(float))).float()  # mean 0, variance 1
tfidf = Vocabulary.from_texts(texts, max_words=600).tfidf(texts)
t = torch.tensor(tfidf.toarray())
say(f"We have {N:,} texts in {K} classes.")
say(f"Each $b_i$ has {b.shape[1]} entries, and each $t_i$ has {t.shape[1]}.")

# %% [markdown]
# ## What the modules exchange: neighbours
#
# The direct way to make two representations agree would be to pull $h^b_i$ towards $h^t_i$, but their coordinates have nothing to
# do with each other. If we rotate all the vectors of one module, every coordinate changes, although the vectors say exactly the
# same about the texts. What does not change is *which texts are close to which*. Each module therefore gives the other a graph
# that links every text to its $L$ nearest neighbours by cosine:
#
# $$
# \mathcal{N}^t_i = \big\{ \text{the } L \text{ texts } j \ne i \text{ with the largest } \cos(h^t_i, h^t_j) \big\}. \tag{3}
# $$
#
# The set $\mathcal{N}^b_i$ is defined from $h^b$ in the same way. We call the two graphs $\mathcal{G}^t$ and
# $\mathcal{G}^b$. The paper uses $L = 10$.

# %%
from shorttext_core.graphs.neighbours import nearest_neighbours


def cosines(u, v):
    """The cosine of every row of u with every row of v."""
    return F.normalize(u, dim=1) @ F.normalize(v, dim=1).T


def neighbours(h, L=L):
    return cosines(h, h).fill_diagonal_(-torch.inf).topk(L, dim=1).indices


# Duplicate texts can come in either order, so we compare cosines, not row numbers.
_, from_package = nearest_neighbours(b.numpy(), L)
assert_close(cosines(b, b).gather(1, neighbours(b)), torch.tensor(from_package))

# %% tags=["hide-input"]
spaces = plots.mirrored_spaces()
assert neighbours(spaces[0], 2).equal(neighbours(spaces[1], 2))
plots.linked_spaces(spaces, neighbours(spaces[0], 2))
show_figure(
    "Fifteen made-up texts, each linked to its two nearest neighbours by cosine. The two spaces have "
    "different coordinates and exactly the same links.",
    "Two scatter plots of the same three groups of numbered points, one the mirror image of the other, "
    "with the same links.",
)

# %% [markdown]
# Exchanging graphs is useful only if they differ, so let us compare the graphs of the two views before any training.

# %%
from_embeddings = neighbours(b).numpy()
from_words, _ = nearest_neighbours(tfidf, L)  # padded with -1 if too few texts share a word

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
# The encoder module has two small networks, called **heads**, whose input is the embedding. The *projection head* $f$ gives the
# representation. The *cluster head* $g$ gives $K$ scores, or *logits*, which a softmax turns into probabilities:
#
# $$
# h^b_i = f(b_i), \qquad p^b_i = \operatorname{softmax} \big( g(b_i) \big). \tag{5, 6}
# $$
#
# The paper **fine-tunes** the encoder $\mathcal{B}$, which means that training changes its weights too. Both heads read the
# encoder's output, so what one head learns reaches the other. To keep this chapter quick we leave the encoder **frozen**, with
# its weights fixed, and let both heads share one trainable layer instead.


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
# The module learns from three **augmentations** of each text, which are variants of it that should stay in the same cluster.
#
# - The first two, $x_i^{(1)}$ and $x_i^{(2)}$, are *contextual augmentations* (Kobayashi, 2018). They are copies in which a
#   language model has replaced a tenth of the words by others that fit the context. Sometimes the model replaces the one word
#   that names the topic, as [the appendix](17_cotc_details.ipynb#a-contextual-augmentation) shows.
# - The third, $x_i^{(3)}$, is *another text*, drawn at random from the TF-IDF neighbours $\mathcal{N}^t_i$, so it tends to
#   contain the same keywords as $x_i$. This use of the TF-IDF graph is the upward green arrow of the diagram.
#
# Contextual augmentation of a corpus takes minutes, and every copy must then pass through the encoder. We therefore
# imitate the first two augmentations by *dropout*, which sets random coordinates of the embedding to zero, as the
# package does when its encoder is frozen. A superscript $(m)$ marks whatever is computed from augmentation $m$.


# %%
def draw_neighbour(graph, batch):
    """One random neighbour of each text, or the text itself if that place is empty."""
    drawn = graph[batch, torch.randint(L, (len(batch),))]
    return drawn.where(drawn >= 0, batch)


def augment(batch, graph):
    first, second = F.dropout(b[batch], 0.3), F.dropout(b[batch], 0.3)
    return [first, second, b[draw_neighbour(graph, batch)]]


batch, word_graph = torch.arange(8), torch.tensor(from_words)
outputs = map(encoder_module, augment(batch, word_graph))
augmented_h, augmented_logits = zip(*outputs, strict=True)
_, logits = encoder_module(b[batch])

# %% [markdown]
# ### The contrastive loss
#
# The contrastive loss sets the module a multiple-choice task. The module is given the first augmentation of text $i$, called the
# *anchor*. The right choice, called the *positive*, is augmentation $m$ of the same text, where $m$ is 2 or 3. The wrong choices,
# called the *negatives*, are augmentations 1 and $m$ of every other text. If $u$ is the anchor's representation and $v$ is a
# candidate's, the candidate's score is
#
# $$
# \Delta(u, v) = \exp \big( \cos(u, v) / \tau \big),
# $$
#
# where $\tau$ is a *temperature*, which the paper sets to 0.5. The lower it is, the more the scores favour the closest candidate.
# The probability that the module gives to the positive is the positive's score divided by the sum of all the scores:
#
# $$
# \ell_{im} = \frac{\Delta \big( h_i^{b(1)}, h_i^{b(m)} \big)}
# {\sum_{k} \Delta \big( h_i^{b(1)}, h_k^{b(m)} \big) + \sum_{k \ne i} \Delta \big( h_i^{b(1)}, h_k^{b(1)} \big)} .
# $$
#
# The negative logarithm of this probability is the **InfoNCE** loss (van den Oord et al., 2018). COTC adds the losses for $m = 2$
# and $m = 3$, and averages them over the texts. In practice, both the average and the negatives come from one batch of texts.
#
# $$
# \mathcal{L}_\text{Contr} = -\frac{1}{N} \sum_{i=1}^{N} \sum_{m=2}^{3} \log \ell_{im} . \tag{4}
# $$

# %%
TAU = 0.5


def info_nce(first, other, tau=TAU):
    """For each text, minus the log-probability of its positive."""
    to_other = (cosines(first, other) / tau).exp()
    to_first = (cosines(first, first) / tau).exp()
    candidates = to_other.sum(dim=1) + to_first.sum(dim=1) - to_first.diag()
    return -(to_other.diag() / candidates).log()


def contrastive(augmented_h):
    return sum(info_nce(augmented_h[0], other).mean() for other in augmented_h[1:])


assert_close(contrastive(augmented_h), losses.contrastive_loss(augmented_h, TAU))

# %% [markdown]
# To see what the loss does, fix $i$ and $m$, and write $\ell$ for $\ell_{im}$. Let $s_k$ be the anchor's cosine with candidate
# $k$, and $s_+$ its cosine with the positive. Then $-\log \ell = -s_+ / \tau + \log \sum_k e^{s_k / \tau}$, whose derivatives are
#
# $$
# \begin{aligned}
# \frac{\partial (-\log \ell)}{\partial s_+} &= -\frac{1 - \ell}{\tau}, \\
# \frac{\partial (-\log \ell)}{\partial s_k} &= \frac{1}{\tau} \, \frac{e^{s_k / \tau}}{\sum_j e^{s_j / \tau}} \quad \text{for a negative } k .
# \end{aligned}
# $$
#
# A gradient step therefore pulls the positive towards the anchor, and pushes each negative away in proportion to its probability.

# %% tags=["hide-input"]
first, _, third = augment(batch, word_graph)
plots.contrast(cosines(first, third))
show_figure(
    "Left: the cosines between the embeddings of eight anchors (rows) and of one TF-IDF neighbour of each "
    "(columns). The outlined cells are the positives, and the loss is low when only they are dark. Right: how "
    "the push away from the anchor is divided among negatives with evenly spread cosines, at three temperatures.",
    "An eight-by-eight heat map of cosines with its diagonal outlined, and three curves that rise with a "
    "negative's cosine, most steeply at the lowest temperature.",
)

# %% [markdown]
# In the left panel, a pale outlined cell is a pair of texts that share a word but that the encoder finds dissimilar. On such
# pairs the TF-IDF module teaches the encoder module something new, which may be right or wrong. The right panel shows that at a
# low temperature nearly all of the push goes to the closest negatives. These are often texts on the same topic as the anchor,
# which should stay close to it, so a moderate $\tau$ is the safer choice for clustering.
#
# ### The cluster losses: self-training
#
# The cluster head has no labels to learn from, so it learns from its own predictions, which is called **self-training**. From
# time to time, the predictions $p^b_1, \dots, p^b_N$ are turned into **pseudo-labels** $q_1, \dots, q_N$. Each is a *one-hot*
# vector, with a 1 for the chosen cluster and 0 elsewhere. If we simply chose each text's likeliest cluster, training could
# *collapse*, with all the texts in a few clusters. COTC therefore chooses by optimal transport, which is the subject of
# [chapter 3](03_optimal_transport.ipynb). Every augmentation of a text must then predict the text's pseudo-label. The loss is the
# *cross-entropy*, the negative logarithm of the probability given to that label:
#
# $$
# \mathcal{L}_\text{CE} = -\frac{1}{N} \sum_{i=1}^{N} \sum_{m=1}^{3} q_i^\top \log p_i^{b(m)} . \tag{7}
# $$
#
# Some pseudo-labels are wrong, so a second loss does not use them. This *consistency* loss asks every augmentation to
# have the same prediction as the original text:
#
# $$
# \begin{aligned}
# \mathcal{L}_\text{Consist} &= \frac{1}{N} \sum_{i=1}^{N} \sum_{m=1}^{3} \mathrm{KL} \big( p_i^b \,\|\, p_i^{b(m)} \big), \\
# \mathrm{KL}(p \,\|\, p') &= \sum_{c=1}^{K} p[c] \log \frac{p[c]}{p'[c]} .
# \end{aligned} \tag{8}
# $$
#
# Here $p[c]$ is the probability of cluster $c$, and KL is the *Kullback–Leibler divergence*. It is never negative, and
# it is zero only when the two distributions are equal. The sum of the two losses is called
# $\mathcal{L}_\text{Cluster} = \mathcal{L}_\text{CE} + \mathcal{L}_\text{Consist}$.


# %%
def cross_entropy(augmented_logits, pseudo_labels):
    q = F.one_hot(pseudo_labels, K)
    log_ps = [augmentation.log_softmax(dim=1) for augmentation in augmented_logits]
    return -sum((q * log_p).sum(dim=1).mean() for log_p in log_ps)


def kl(logits, other_logits):
    log_p, log_other = logits.log_softmax(dim=-1), other_logits.log_softmax(dim=-1)
    return (log_p.exp() * (log_p - log_other)).sum(dim=-1)


def consistency(logits, augmented_logits):
    return sum(kl(logits, augmentation).mean() for augmentation in augmented_logits)


any_labels = torch.randint(K, (len(batch),))
expected = losses.cross_entropy_loss(augmented_logits, any_labels)
assert_close(cross_entropy(augmented_logits, any_labels), expected)
expected = losses.consistency_loss(logits, augmented_logits)
assert_close(consistency(logits, augmented_logits), expected)

# %% tags=["hide-input"]
two_clusters = plots.two_clusters  # the logits of the distribution (p, 1 - p)
p = torch.linspace(0.005, 0.995, 199)
consistencies = {own: kl(two_clusters(own), two_clusters(p)) for own in [0.9, 0.1]}
for own, curve in consistencies.items():
    assert abs(p[(curve - p.log()).argmin()] - (1 + own) / 2) < 0.01
plots.cluster_losses(p, -p.log(), consistencies)
show_figure(
    "The two losses for one augmentation and two clusters, when the original text gives the pseudo-label a "
    "probability of 0.9 (left) or 0.1 (right). The dot marks the minimum of their sum, which is the "
    "prediction that the augmentation is trained towards.",
    "Two panels of cross-entropy, consistency and their sum against a probability. The minimum is at 0.95 "
    "in the first and 0.55 in the second.",
)

# %% [markdown]
# When the prediction for the original text agrees with the pseudo-label, both losses pull the same way. Otherwise the
# augmentation is trained towards the midpoint of that prediction and the pseudo-label (exercise 2), so a wrong pseudo-label does
# less harm.
#
# ### The alignment loss: agree with the other module
#
# The two-headed green arrow of the diagram asks both modules to put a text in the same cluster:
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
plots.alignment(p, kl(two_clusters(p)[None, :], two_clusters(p)[:, None]))
show_figure(
    "The alignment loss with two clusters. It is largest where the TF-IDF module is confident and the "
    "encoder module disagrees with it.",
    "A contour plot of the KL divergence over the two modules' probabilities, zero on the diagonal, with "
    "points A and B marked.",
)
say(
    "The loss is zero along the diagonal, but differs between its two sides. At point A the TF-IDF module is "
    f"confident and the encoder module is undecided, and the loss is {kl(two_clusters(0.5), two_clusters(0.98)):.2f}. "
    f"At B their roles are swapped, and the loss is only {kl(two_clusters(0.98), two_clusters(0.5)):.2f}. So $p^t_i$ learns "
    "to cover every cluster that $p^b_i$ finds plausible, and $p^b_i$ to avoid the clusters that $p^t_i$ rules out."
)

# %% [markdown]
# This loss compares cluster $c$ of one module with cluster $c$ of the other, so both modules must number their clusters in the
# same way. We will ensure this by initialising both from the same *partition*, or assignment of the texts to clusters. With a
# weight $\lambda$ for the alignment, the encoder module's whole loss is
#
# $$
# \mathcal{L}_B = \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda \, \mathcal{L}_\text{Align} . \tag{10}
# $$
#
# ## The TF-IDF module
#
# We could train the TF-IDF module with the same losses. But a contrastive loss is free to discard whatever does not help to pick
# the positive, and the purpose of this module is to preserve keywords. The module is therefore a *generative* model, which
# describes how the data could have been drawn at random. Its representation of a text must contain enough information to
# reconstruct the words. The model assumes that the corpus was generated in four steps.
#
# 1. For each text, draw a cluster $c_i$, with probabilities $p(c) = \pi_c$.
# 2. Draw the text's representation from that cluster's Gaussian,
#    $p(h \mid c) = \mathcal{N} \big( h;\, \mu_c,\, \operatorname{diag} \sigma_c^2 \big)$, which has the mean $\mu_c$
#    and the variances $\sigma_c^2$. (This $\mathcal{N}$ is the normal density, not a set of neighbours.)
# 3. Draw each of the text's words from $\operatorname{softmax}(E h^t_i)$, where the matrix $E$ has one row for each
#    word of the vocabulary. We write $p(t_i \mid h^t_i)$ for the probability of all its words.
# 4. Draw each of the text's $L$ neighbours *in the encoder's graph*, preferring texts with a similar representation.
#    This is the downward green arrow of the diagram:
#
# $$
# p(\mathcal{G}^b_i \mid H) = \prod_{j \in \mathcal{N}^b_i} \frac{\Delta(h^t_i, h^t_j)}{\sum_{k \ne i} \Delta(h^t_i, h^t_k)} , \tag{13}
# $$
#
# where $\mathcal{G}^b_i$ stands for the links from text $i$, and $H$ for all of $h^t_1, \dots, h^t_N$. Multiplying the
# probabilities of the four steps over all texts gives the joint probability:
#
# $$
# \prod_{i=1}^{N} p(t_i \mid h^t_i) \; p(\mathcal{G}^b_i \mid H) \; p(h^t_i \mid c_i) \; p(c_i) . \tag{12}
# $$
#
# We observe only the words and the graph. The negative logarithm of their probability is the **reconstruction loss**,
#
# $$
# R_i = -\log p(t_i \mid h^t_i) - \log p(\mathcal{G}^b_i \mid H).
# $$
#
# The package's class `GMVAE` (Gaussian-mixture variational autoencoder) holds this model's parameters: its `decoder` is $E$, and
# its `prior` is the *mixture* of the $K$ Gaussians, or *components*. Here we write its losses, and
# [chapter 4](04_gmvae_bound.ipynb) builds its networks. The loss for the words counts each distinct word of a text once.

# %%
tfidf_module = gmvae.GMVAE(t.shape[1], K, hidden_size=128, latent_size=32)


def word_loss(module, h, t):
    return -((t > 0) * module.decoder(h).log_softmax(dim=1)).sum(dim=1)


def graph_loss(h, graph):
    delta = (cosines(h, h) / TAU).exp()
    total = delta.sum(dim=1) - delta.diag()
    return -(delta.gather(1, graph) / total[:, None]).log().sum(dim=1)


any_h, graph = torch.randn(N, 32), torch.tensor(from_embeddings)
assert_close(word_loss(tfidf_module, any_h, t), tfidf_module.word_loss(any_h, t))
assert_close(graph_loss(any_h, graph), gmvae.graph_loss(any_h, graph, TAU))

# %% [markdown]
# The graph's term in $R_i$ is InfoNCE again, with the whole corpus as the negatives. In training we replace it by $L$ times the
# InfoNCE loss of a batch, with one sampled neighbour as the positive. Chapter 4 measures the effect of this shortcut.
#
# ### The evidence lower bound
#
# We would like to maximise the probability $p(X)$ of the observed data $X$, which are all the words and the graph. Computing it
# means summing the joint probability $p(X, Z)$ over every value of the hidden variables $Z$, which are the representations and
# the clusters, and that sum is far too large to compute. So we introduce a **variational posterior** $q(Z)$. This is a
# distribution of our own choosing that approximates the true *posterior* $p(Z \mid X)$, the distribution of the hidden variables
# given the data. Write $\mathbb{E}_q$ for the expectation under $q$. For any such distribution,
#
# $$
# \begin{aligned}
# -\log p(X) &= -\log \mathbb{E}_{q} \left[ \frac{p(X, Z)}{q(Z)} \right] \\
# &\le -\mathbb{E}_{q} \left[ \log \frac{p(X, Z)}{q(Z)} \right] .
# \end{aligned}
# $$
#
# The first line multiplies and divides each term of the sum by $q(Z)$, which turns the sum into an expectation. The second is
# Jensen's inequality: $-\log$ is convex, so its value at a mean is at most the mean of its values. The last expectation is the
# **evidence lower bound** (ELBO) on $\log p(X)$. We can estimate it by sampling, so we use its negative as our loss.
#
# Let $q$ treat the texts independently, with a factor $q(h, c \mid t_i)$ for each, where $h$ and $c$ are short for $h^t_i$ and
# $c_i$. (This $q$ is a distribution, not the pseudo-label $q_i$.) Insert equation 12 for $p(X, Z)$. The logarithm of a product is
# a sum, so the negative ELBO splits into one loss $\ell_i$ for each text (unrelated to the probability $\ell_{im}$):
#
# $$
# \ell_i = \mathbb{E}_q \left[ R_i + \log \frac{q(h, c \mid t_i)}{p(h \mid c) \, p(c)} \right] . \tag{14}
# $$
#
# Through the graph, $R_i$ also depends on the other texts' representations, so the expectation covers those too.
#
# For $h$, the variational posterior is a Gaussian whose mean and variance an *inference network* computes from the TF-IDF vector:
# $q(h \mid t_i) = \mathcal{N} \big( h;\, \mu(t_i),\, \operatorname{diag} \sigma^2(t_i) \big)$. Using one network for all texts,
# instead of optimising a separate mean and variance for each, is called **amortised inference**. We are still free to choose the
# variational posterior of $c$, and we will compare two choices.
#
# ### First choice: the mixture's own posterior
#
# Bayes' rule tells us how likely a given representation $h$ is to have come from each cluster:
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
# The three terms ask the module to reconstruct the text, to keep $q(h \mid t_i)$ as broad as it can, and to place $h$ where the
# mixture's density $p(h)$ is high. The expectation of $\log q$ is minus the entropy of a Gaussian, for which there is an exact
# formula. We estimate the other two terms from one sample of $h$. For short, we call this loss "the ELBO", despite its sign.


# %%
def log_joint(prior, h):
    """log p(h | c) p(c), with one column for each cluster."""
    components = Normal(prior.means, (prior.log_variances / 2).exp())
    log_weights = prior.weight_logits.log_softmax(dim=0)
    return components.log_prob(h[:, None]).sum(dim=2) + log_weights


def entropy(posterior):
    return Normal(posterior.mean, (posterior.log_variance / 2).exp()).entropy().sum(dim=1)


def elbo(R, posterior, h, prior):
    return R - entropy(posterior) - log_joint(prior, h).logsumexp(dim=1)


def sample_and_reconstruct(module, batch, graph):
    """The variational posterior of h, one sample from it, and the loss R at that sample."""
    posterior = module.encode(t[batch])
    h = posterior.sample()
    neighbour_h = module.encode(t[draw_neighbour(graph, batch)]).sample()
    return posterior, h, word_loss(module, h, t[batch]) + L * info_nce(h, neighbour_h)


prior = tfidf_module.prior
posterior, h, R = sample_and_reconstruct(tfidf_module, batch, graph)
assert_close(elbo(R, posterior, h, prior), gmvae.negative_elbo(R, posterior, h, prior))

# %% [markdown]
# The module's two outputs are expectations under the variational posterior:
#
# $$
# h^t_i = \mathbb{E}_{q(h \mid t_i)} [h] = \mu(t_i), \qquad p^t_i[c] = \mathbb{E}_{q(h \mid t_i)} \big[ p(c \mid h) \big] . \tag{16, 17}
# $$
#
# The next figure illustrates these quantities for two clusters and a representation with one dimension.

# %% tags=["hide-input"]
line, toy_log_joint, toy_q = plots.one_dimensional_example()
toy_mass = toy_q / toy_q.sum()  # a sum against these weights is an expectation under q
toy_p_t = toy_mass @ toy_log_joint.softmax(dim=1)
plots.mixture(line, toy_log_joint, toy_q, toy_p_t)
show_figure(
    "Above: the mixture's two components, in colour, and one text's variational posterior, in black. The "
    "posterior covers the boundary between the clusters, so the cluster depends on which $h$ is drawn. "
    "Below: the probability of cluster 1 at each $h$, and its average $p^t_i[1]$ over the draws.",
    "Two overlapping Gaussian hills with a narrower curve across their border, above an S-shaped curve of "
    "the first cluster's probability.",
)

# %% [markdown]
# The TF-IDF module is also trained on the alignment loss, with a weight $\lambda'$ of its own. Its whole loss is
#
# $$
# \mathcal{L}_T = \mathcal{L}_\text{ELBO} + \lambda' \, \mathcal{L}_\text{Align} . \tag{18}
# $$
#
# ## Three ways to train
#
# ### Alternating, and joint
#
# The obvious way to co-train is to alternate: take a step on $\mathcal{L}_B$ with the TF-IDF module fixed, and then a step on
# $\mathcal{L}_T$ with the encoder module fixed. But the only term that involves both modules is the alignment, and both steps try
# to reduce it. So a second way is to minimise one *joint* loss, the sum of the two with a weight $\lambda_1$ on $\mathcal{L}_T$:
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
# where $\lambda_2 = \lambda' + \lambda / \lambda_1$. This is a single objective, but the alignment still looks like a penalty
# that was added by hand, with a weight to tune. The third way to train, which comes next, derives the alignment from the ELBO.
#
# ### Second choice: the encoder module as the posterior
#
# The ELBO is a bound for *any* variational posterior, and the encoder module already gives us a distribution over each text's
# cluster. Choose $q(h, c \mid t_i) = q(h \mid t_i) \, p^b_i[c]$ in equation 14, and call the result $\ell'_i$:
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
    cluster_term = (log_p_b.exp() * (log_p_b - log_joint(prior, h))).sum(dim=1)
    return R - entropy(posterior) + cluster_term


new_elbo = unified_elbo(R, posterior, h, prior, logits)
assert_close(new_elbo, gmvae.unified_negative_elbo(R, posterior, logits, prior, h=h))

# %% [markdown]
# To compare this with the first choice, write the denominator as $p(h) \, p(c \mid h)$ once more. The factor $p(h)$
# does not depend on $c$, and the $p^b_i[c]$ sum to 1, so $\log p(h)$ comes out of the sum:
#
# $$
# \begin{aligned}
# \ell'_i &= \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big] \\
# &\qquad + \mathbb{E}_{q(h \mid t_i)} \bigg[ \sum_{c} p^b_i[c] \log \frac{p^b_i[c]}{p(c \mid h)} \bigg] \\
# &= \ell_i^\text{elbo} + \mathbb{E}_{q(h \mid t_i)} \Big[ \mathrm{KL} \big( p^b_i \,\|\, p(c \mid h) \big) \Big] .
# \end{aligned}
# $$
#
# **The new loss is the old one plus an alignment term.** We did not add that term by hand. It is the cost of using the encoder
# module's prediction in place of the mixture's own posterior, and it is zero when the two agree. The identity holds for each
# single draw of $h$, as the next cell checks.

# %%
assert_close(new_elbo, elbo(R, posterior, h, prior) + kl(logits, log_joint(prior, h)))

# %% [markdown]
# This term is not yet $\mathcal{L}_\text{Align}$. Here the expectation over $h$ is outside the KL, whereas in
# $\mathcal{L}_\text{Align}$ it is inside, in the definition of $p^t_i$. By Jensen's inequality,
# $\mathbb{E} [-\log p(c \mid h)] \ge -\log \mathbb{E} [p(c \mid h)] = -\log p^t_i[c]$. Multiply both sides by $p^b_i[c]$, sum
# over $c$, and add $\sum_c p^b_i[c] \log p^b_i[c]$. The left side becomes the expected KL, and the right side becomes
# $\mathrm{KL}(p^b_i \,\|\, p^t_i)$. This proves the paper's bound, both for one text and for the mean over all texts:
#
# $$
# \begin{aligned}
# \ell_i^\text{elbo} + \mathrm{KL} \big( p^b_i \,\|\, p^t_i \big) &\le \ell'_i, \\
# \mathcal{L}_\text{ELBO} + \mathcal{L}_\text{Align} &\le \mathcal{L}'_\text{ELBO} = \frac{1}{N} \sum_{i=1}^{N} \ell'_i .
# \end{aligned} \tag{20, 21}
# $$

# %% tags=["hide-input"]
inside = kl(two_clusters(p), toy_p_t.log())
outside = kl(two_clusters(p)[:, None], toy_log_joint) @ toy_mass
assert (outside >= inside).all()
plots.bound(p, inside, outside)
show_figure(
    "The bound for the text of the previous figure, as the encoder module's prediction varies. The old loss "
    "(dashed) does not depend on that prediction. The new loss (upper curve) is always above the old loss "
    "plus the alignment (green), and both are lowest where the two modules roughly agree.",
    "Two U-shaped curves, one above the other with the gap shaded, over a flat dashed line at zero.",
)

# %% [markdown]
# We can therefore set $\lambda_2 = 1$ in equation 19 and replace $\mathcal{L}_\text{ELBO} + \mathcal{L}_\text{Align}$ by its
# upper bound. This gives the third way to train, COTC's *unified* objective:
#
# $$
# \boxed{\; \mathcal{L}'_\text{Joint} = \mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \, \mathcal{L}'_\text{ELBO} \;} \tag{22}
# $$
#
# Only the weight $\lambda_1$ is left, which the paper sets to 0.1. After training, each text goes to its likeliest cluster under
# $p^b_i$.
#
# ## Putting it together
#
# The next function computes all six losses on one batch, with ELBO′ standing for $\mathcal{L}'_\text{ELBO}$. As in the
# paper, it estimates $p^t_i$ at the single sample of $h$.


# %%
def all_losses(encoder_module, tfidf_module, batch, pseudo_labels, graph_t, graph_b):
    _, logits = encoder_module(b[batch])
    outputs = map(encoder_module, augment(batch, graph_t))
    augmented_h, augmented_logits = zip(*outputs, strict=True)
    prior = tfidf_module.prior
    posterior, h, R = sample_and_reconstruct(tfidf_module, batch, graph_b)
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
# Two untrained modules have nothing to teach each other, so we first train each one alone. The TF-IDF module learns to
# reconstruct the words and the neighbour graph of the TF-IDF vectors, with a weak penalty that pulls $q(h \mid t_i)$ towards a
# Gaussian of mean 0 and variance 1. We then compute one **initial partition** of the texts, here by K-Means on the embeddings. We
# use it both to train the cluster head and to place the mixture's components, so that cluster $c$ means the same in both modules.

# %%
from sklearn.cluster import KMeans


def step(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


optimiser = torch.optim.Adam(tfidf_module.parameters(), lr=5e-3)
for batch in torch.randint(N, (250, 128)):
    posterior, _, R = sample_and_reconstruct(tfidf_module, batch, word_graph)
    step(optimiser, (R + 0.1 * posterior.kl_to_standard_normal()).mean())

initial = torch.tensor(KMeans(K, n_init=3, random_state=seed).fit_predict(b.numpy())).long()
tfidf_module.prior.start_from(tfidf_module.encode(t), initial)

optimiser = torch.optim.Adam(encoder_module.parameters(), lr=2e-3)
for batch in torch.randint(N, (60, 128)):
    _, logits = encoder_module(F.dropout(b[batch], 0.3))
    step(optimiser, cross_entropy([logits], initial[batch]))

# %% [markdown]
# ### Which loss teaches which part?
#
# To see which parameters each loss trains, we differentiate it with respect to each group of parameters.

# %% tags=["hide-input"]
values = all_losses(encoder_module, tfidf_module, torch.arange(128), initial, word_graph, graph)
norms = plots.gradient_norms(values, encoder_module, tfidf_module)
assert norms.loc["ELBO", "head $g$"] == 0 < norms.loc["ELBO′", "head $g$"]
assert np.allclose(norms.loc["ELBO′"].iloc[:3], norms.loc["Align"].iloc[:3], rtol=1e-2, atol=1e-4)
plots.gradients(norms)
show_figure(
    "The norm of each loss's gradient with respect to each group of parameters. A blank cell is exactly zero.",
    "A grid of six losses by six groups of parameters. Only the rows of the alignment and the new ELBO "
    "are filled in both modules.",
)

# %% [markdown]
# The first three losses train only the encoder module, and the ELBO of equation 15 trains only the TF-IDF module. The graphs do
# carry information from one module to the other, but they are fixed data through which no gradient flows. Only the alignment and
# ELBO′ reach both modules.
#
# In the encoder module's columns, the rows of these two losses are equal. The reason is that, with one sample of $h$, ELBO′ is
# exactly the ELBO plus the alignment. Equation 22 therefore gives no gradient that equation 19 lacks. What equation 22 adds is a
# justification of the alignment term, and a value for its weight.
#
# ### Training
#
# Before each *epoch*, or pass through the texts, we recompute the pseudo-labels (with chapter 3's `adaptive_transport`) and both
# graphs. A text with no word in the vocabulary has no meaningful $h^t_i$, so it gets no TF-IDF neighbours. To score the TF-IDF
# module, we assign each text to the cluster with the largest $p(c \mid h^t_i)$.

# %%
from shorttext_core.transport import adaptive_transport


@torch.no_grad()
def refresh(encoder_module, tfidf_module):
    h_b, logits = encoder_module(b)
    h_t = tfidf_module.encode(t).mean
    graph_t = neighbours(h_t)
    graph_t[t.sum(dim=1) == 0] = -1
    plan = adaptive_transport(logits.softmax(dim=1), epsilon1=0.1, epsilon2=0.1).plan
    clusters = logits.argmax(dim=1), log_joint(tfidf_module.prior, h_t).argmax(dim=1)
    return plan.argmax(dim=1), graph_t, neighbours(h_b), clusters


# %% [markdown]
# We describe each way of training by a *schedule*, which lists the gradient steps, or *turns*, to take on each batch. A turn
# names the losses to add up, with their weights, and the modules that it updates. As a control we also train the modules *apart*:
# there is no alignment, and each module uses its own graph. The control thus lacks only the diagram's green arrows.

# %%
from copy import deepcopy

from shorttext_core.metrics import clustering_accuracy

LAMBDA1 = 0.1
ENCODER_SIDE = {"Contr": 1, "CE": 1, "Consist": 1}
schedules = {
    "apart": [(ENCODER_SIDE | {"ELBO": LAMBDA1}, "both")],
    "alternating (eq 10, 18)": [
        (ENCODER_SIDE | {"Align": LAMBDA1}, "encoder"),
        ({"ELBO": 1, "Align": 1}, "tfidf"),
    ],
    "unified (eq 22)": [(ENCODER_SIDE | {"ELBO′": LAMBDA1}, "both")],
}


def train(name, epochs=12):
    torch.manual_seed(seed)
    modules = deepcopy(nn.ModuleDict({"encoder": encoder_module, "tfidf": tfidf_module}))
    turns = []
    for weights, who in schedules[name]:
        trained = modules if who == "both" else modules[who]
        turns.append((weights, torch.optim.Adam(trained.parameters(), lr=2e-3)))
    history = []
    for epoch in range(epochs + 1):
        pseudo_labels, graph_t, graph_b, (from_b, from_t) = refresh(*modules.values())
        scores = [clustering_accuracy(classes, found.numpy()) for found in (from_b, from_t)]
        history.append([*scores, (from_b == from_t).float().mean().item()])
        if epoch == epochs:
            return pd.DataFrame(history, columns=["encoder", "tfidf", "agreement"])
        graphs = (graph_b, graph_t) if name == "apart" else (graph_t, graph_b)
        for batch in torch.randperm(N).split(128):
            for weights, optimiser in turns:
                loss = all_losses(*modules.values(), batch, pseudo_labels, *graphs)
                step(optimiser, sum(weights[term] * loss[term] for term in weights))


histories = {name: train(name) for name in schedules}

# %% tags=["hide-input"]
plots.training(histories)
show_figure(
    "The accuracy of each module, and their agreement, under three schedules with the same initialisation. "
    "The gap between the grey curve and the coloured curves is the effect of co-training.",
    "Three line plots against the epoch: the accuracy of each module, and their agreement, when trained "
    "apart, alternately and with the unified objective.",
)

apart, alternating, unified = (history.iloc[-1] for history in histories.values())
if is_default_run:
    assert unified["agreement"] > apart["agreement"] and unified["encoder"] > apart["encoder"]
conclude(
    corpus,
    f"The initial partition has an accuracy of {clustering_accuracy(classes, initial.numpy()):.1%}. Trained apart, "
    f"the encoder module ends at {apart['encoder']:.1%} and the TF-IDF module at {apart['tfidf']:.1%}, and they agree "
    f"on {apart['agreement']:.0%} of the texts. With the unified objective they end at {unified['encoder']:.1%} and "
    f"{unified['tfidf']:.1%}, and agree on {unified['agreement']:.0%}. Alternating takes the encoder module to "
    f"{alternating['encoder']:.1%}, but needs two passes over each batch instead of one.",
)

# %% [markdown]
# The joint loss of equation 19 has no curve of its own, because with $\lambda_2 = 1$ and one sample of $h$ it equals
# the unified objective.
#
# This run shows how the parts work together, but it is not a benchmark. It has one seed, a small sample and a frozen encoder, and
# its pseudo-labels assume classes of similar size. Its networks are also much smaller than the paper's, which
# [the appendix](17_cotc_details.ipynb#the-networks-at-full-size) lists. [Chapter 5](05_cotc.ipynb) trains the package's `COTC` on
# a whole corpus.
#
# ## Summary
#
# | Loss | Equation | What it asks for | What it takes from the other module |
# |---|---|---|---|
# | Contr | 4 | The augmentations of a text have similar representations | The third augmentation, from $\mathcal{G}^t$ |
# | CE | 7 | Every augmentation predicts the pseudo-label | The third augmentation |
# | Consist | 8 | Every augmentation has the same prediction as the text | The third augmentation |
# | Align | 9 | The two modules predict the same cluster | Its cluster probabilities |
# | ELBO | 15 | The representation reconstructs the words and neighbours, and lies in a cluster | The graph $\mathcal{G}^b$ |
# | ELBO′ | 21 | The same, but in the cluster that the encoder module predicts | $\mathcal{G}^b$ and $p^b_i$ |
#
# - The modules exchange neighbours and cluster probabilities, and never compare their coordinates.
# - The evidence lower bound holds for any variational posterior. With the encoder module's prediction as the posterior
#   of the cluster, the loss equals the usual one plus an alignment term.
# - COTC minimises $\mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}'_\text{ELBO}$, and
#   recomputes the graphs and the pseudo-labels during training.
#
# [Chapter 3](03_optimal_transport.ipynb) derives the pseudo-labels, and [chapter 4](04_gmvae_bound.ipynb) builds the
# TF-IDF module. Chapter 5 then opens with [all of COTC on one page](05_cotc.ipynb#cotc-on-one-page).
#
# ## History and further reading
#
# The terms *co-training* and *view* come from Blum and Mitchell (1998). They trained one classifier on the words of a web page
# and another on the words of the links to it, and let each label examples for the other. Bickel and Scheffer (2004) applied the
# idea to clustering. Papers on contrastive learning also call an augmentation a "view", which this book never does.
#
# InfoNCE is from van den Oord et al. (2018), and its form with a projection head and a batch of negatives is from
# SimCLR (Chen et al., 2020). SCAN (Van Gansbeke et al., 2020) clusters images by asking nearest neighbours to agree,
# as the third augmentation does. Blei et al. (2017) is a good introduction to the ELBO.
#
# Li et al. (2024) name three limitations of COTC: it must be told $K$, its two modules need separate learning rates,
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
# All $2B - 1$ candidates have the same score, so each $\ell_{im} = 1 / (2B - 1)$. The loss is $2 \log (2B - 1)$, as for a random
# guess, so the negatives protect the representation against collapse. The two cluster losses have no such protection. Both are
# zero, their lowest possible value, which is why the pseudo-labels must not simply follow the cluster head.
#
# </details>
#
# **2.** Hold $q_i$ and $p^b_i$ fixed. Which prediction $p'$ for an augmentation minimises
# $-q_i^\top \log p' + \mathrm{KL}(p^b_i \,\|\, p')$?
#
# <details><summary>Solution</summary>
#
# Let $m = (q_i + p^b_i) / 2$. The terms that depend on $p'$ are $-2 \sum_c m[c] \log p'[c]$, which is
# $2 \, \mathrm{KL}(m \,\|\, p')$ plus a constant, so the minimum is at $p' = m$. Together, the two losses are a
# cross-entropy against the average of the pseudo-label and the head's own prediction.
#
# </details>
#
# **3.** Renumber the mixture's components, and change nothing else. Which of the six losses change?
#
# <details><summary>Solution</summary>
#
# Only Align and ELBO′ change. The ELBO depends on the mixture through the sum $p(h) = \sum_c p(h \mid c) \, p(c)$, in which the
# order does not matter. So two modules could find the same partition and still have a large alignment loss, and gradient descent
# is poor at undoing a permutation. The shared initial partition avoids the problem.
#
# </details>
#
# **4.** In `schedules`, the alternating turns use $\lambda = \lambda_1$ and $\lambda' = 1$. Show that each module then gets the
# same gradient as from equation 19 with $\lambda_2 = 1$, up to a constant factor. Why, then, does the formula
# $\lambda_2 = \lambda' + \lambda / \lambda_1$ give 2 rather than 1?
#
# <details><summary>Solution</summary>
#
# The encoder module does not appear in $\mathcal{L}_\text{ELBO}$, so its gradient from equation 19 is that of
# $\mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}_\text{Align}$, which is $\mathcal{L}_B$. The
# TF-IDF module appears only in the last term of equation 19, so its gradient is $\lambda_1$ times that of $\mathcal{L}_T$, and
# the Adam optimiser ignores a constant factor. The formula gives 2 because in the sum $\mathcal{L}_B + \lambda_1 \mathcal{L}_T$
# each module gets a gradient from *both* copies of the alignment, whereas in alternating training it gets one only from its own
# copy. At these weights, the two schedules differ only in whether the modules step in turn or together.
#
# </details>
#
# **5.** Which matters more, the exchange of graphs or the alignment? Add a schedule that exchanges the graphs but has
# no alignment, and compare it with the others.
#
# <details><summary>Solution</summary>
#
# The function `train` exchanges the graphs for every name except `"apart"`, so we can reuse that objective:
#
# ```python
# schedules["graphs only"] = schedules["apart"]
# train("graphs only").iloc[-1]
# ```
#
# The difference between this run and *apart* is the effect of the graphs, and the difference between this run and *unified* is
# the effect of the alignment. Try several seeds before you trust a small difference.
#
# </details>
