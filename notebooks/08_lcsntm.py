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
# # LCSNTM: read the long text, reconstruct the short one
#
# *Run time: about two minutes on one CPU core.*
#
# A clustering puts each text in one group. A *topic model* describes it as a blend, say two parts sport to one part
# law, and describes each ingredient by a list of words. It learns both from which words occur together, and that is
# just what short texts fail to show.
#
# [Chapter 7](07_imagination.ipynb) made texts longer with a language model, and found that some of what it imagines is
# off the subject. The *long-text contextualised short-text neural topic model*, LCSNTM (Akash et al., 2023), uses the
# imagined text without trusting it. It is the last of four models, each a small change to the one before:
#
# | Model | What changes |
# |---|---|
# | LDA (Blei et al., 2003) | The starting point: a text is a mixture of topics. |
# | ProdLDA (Srivastava and Sutton, 2017) | A network infers the blend, and topics multiply instead of adding. |
# | CTM (Bianchi et al., 2020) | The network also reads an embedding of the text. |
# | LCSNTM | That embedding is of the *extended* text: the short one, then what was imagined. |
#
# We derive each step, put the whole model on one page, and train all four on news headlines to see which step pays.
# Then comes LCSNTM+, our own variant, which is the package's default.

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
corpus_name = "tagmynews"  # any other is imagined first: two minutes for 1,000 texts
n_topics = 20
n_seeds = 3  # runs of CTM+ and of LCSNTM+
seed = 0  # the first of their seeds

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(
    globals(), corpus_name=one_of(*NAMES), n_topics=integer(2), n_seeds=integer(2), seed=integer()
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from torch import nn

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, RED, use_style

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus(corpus_name)
rng, _ = np.random.default_rng(seed), torch.manual_seed(seed)
# The prose describes this run, so it is the one on which cells check what the prose says.
is_default_run = (corpus.name, n_topics, seed) == ("tagmynews", 20, 0)

# %% [markdown]
# ## Bags of words
#
# All four models explain which words a text holds, and not their order. With a vocabulary of $V$ words, a text
# becomes its *bag of words* $w = (w_1, \dots, w_V)$, where $w_v$ counts the occurrences of word $v$. We lower-case
# the texts, keep runs of two or more letters, and drop stop words and rare words. Every model gets this one vocabulary.

# %%
from shorttext_book.experiments.topics import prepare

data = prepare(corpus)
texts, labels, words = data.corpus.texts, data.corpus.labels, np.array(data.vocabulary.words)
N, V, K = len(texts), len(words), n_topics

present = (data.counts > 0).astype(float)
together = (present.T @ present).toarray()  # how many texts hold both of two words
say(
    f"That leaves $N$ = {N:,} texts in {len(set(labels))} classes, and $V$ = {V:,} words, each in at least "
    f"{data.min_texts} texts. The mean text has {data.counts.sum() / N:.1f} words. Of all pairs of words, "
    f"{(together[np.triu_indices(V, 1)] == 0).mean():.1%} never meet in any text."
)

# %% [markdown]
# ## LDA: a text is a mixture of topics
#
# There are $K$ topics. Topic $k$ is a distribution over words, $\phi_k = (\phi_{k1}, \dots, \phi_{kV})$. Each text has
# *proportions* $\theta = (\theta_1, \dots, \theta_K)$, which are positive and sum to 1. Latent Dirichlet allocation
# pretends that a text was written like this:
#
# 1. Draw $\theta$ from the *prior*, a Dirichlet distribution with density
#    $p(\theta) \propto \prod_k \theta_k^{\alpha_k - 1}$.
#    The positive numbers $\alpha_k$ set how even the proportions tend to be; if all are 1, any $\theta$ is as likely
#    as any other.
# 2. For each word, draw a topic $k$ with probability $\theta_k$, and then the word $v$ with probability $\phi_{kv}$.
#
# Summing over the unseen topic gives the probability of one word. Given $\theta$ the words are independent, so their
# logarithms add:
#
# $$
# \begin{aligned}
# p(v \mid \theta) &= \sum_{k=1}^K \theta_k \phi_{kv}, \\
# \log p(w \mid \theta) &= \sum_{v=1}^V w_v \log p(v \mid \theta).
# \end{aligned}
# $$
#
# (Strictly, this is the probability of the words in the order written. Counting the other orders adds a constant.)
# To learn the topics we would maximise the *evidence* $p(w) = \int p(w \mid \theta)\, p(\theta)\, d\theta$ of every
# text, and to describe a text we want the *posterior* $p(\theta \mid w)$. Both need an integral over $K - 1$ dimensions
# that is too costly to compute exactly. LDA approximates the posterior of each text by a small optimisation of its
# own, in which a text of four words has four words to go on.
#
# ## ProdLDA: let a network do the inference
#
# ### The evidence lower bound
#
# Write the proportions as $\theta = \operatorname{softmax}(z)$, that is $\theta_k = e^{z_k} / \sum_j e^{z_j}$, so that
# $z$ may be any vector of $K$ numbers. Let $q(z)$ be any density that we like, the **variational posterior**, which
# stands in for the true one. Bayes' rule says $p(w) = p(w \mid z)\, p(z) / p(z \mid w)$ for every $z$. Take
# logarithms, and add and subtract $\log q(z)$:
#
# $$
# \log p(w) = \log p(w \mid z) - \log \frac{q(z)}{p(z)} + \log \frac{q(z)}{p(z \mid w)}.
# $$
#
# Now average over $z$ drawn from $q$, written $\mathbb{E}_q$. The left side does not depend on $z$, and stays. On the
# right appear two Kullback-Leibler divergences, $\mathrm{KL}(q \,\|\, p) = \mathbb{E}_q \log (q / p)$:
#
# $$
# \begin{aligned}
# \log p(w) = {}
# & \underbrace{\mathbb{E}_q \log p(w \mid z) - \mathrm{KL}\big(q(z) \,\|\, p(z)\big)}_{\text{ELBO}} \\
# & + \underbrace{\mathrm{KL}\big(q(z) \,\|\, p(z \mid w)\big)}_{\text{gap}}.
# \end{aligned}
# $$
#
# A divergence is never negative: $\log a \le a - 1$ gives
# $-\mathrm{KL}(q \,\|\, p) = \mathbb{E}_q \log(p/q) \le \mathbb{E}_q (p/q) - 1 = 0$. So the first part, which does
# not involve the posterior, is a lower bound on $\log p(w)$: the *evidence lower bound*, ELBO. Summed over texts, it
# is the paper's objective. Raising it in $q$ narrows the gap; raising it in the topics improves the model. Its first
# term asks that $z$ *reconstruct* the words, and its second that $q$ stay near the prior. Our loss is minus the ELBO.
#
# ProdLDA takes for $q$ a Gaussian with independent coordinates, $z_k \sim \mathcal{N}(\mu_k, \sigma_k^2)$, and lets one
# network, the *inference network*, compute $\mu$ and $\log \sigma^2$ from the text. This is **amortised inference**:
# all texts share its weights, so what it learns from one helps with the next. To train it, we need both terms in a
# form with gradients.
#
# **The reconstruction.** If $\varepsilon$ is a vector of standard normal numbers, $z = \mu + \sigma \odot \varepsilon$
# has the distribution $q$, where $\odot$ multiplies entry by entry. So $\log p(w \mid z)$ at one fresh $\varepsilon$ is
# an unbiased estimate of the first term, and an ordinary differentiable function of $\mu$ and $\sigma$ (Kingma and
# Welling, 2013).
#
# **The divergence.** Suppose that the prior is such a Gaussian too, with means $m_k$ and variances $s_k^2$. The
# logarithm of the ratio of the two densities is
#
# $$
# \begin{aligned}
# \log \frac{q(z)}{p(z)} = \frac12 \sum_k \bigg[ & \log \frac{s_k^2}{\sigma_k^2} - \frac{(z_k - \mu_k)^2}{\sigma_k^2} \\
# & + \frac{(z_k - m_k)^2}{s_k^2} \bigg].
# \end{aligned}
# $$
#
# Under $q$, the mean of $(z_k - \mu_k)^2$ is $\sigma_k^2$, and that of $(z_k - m_k)^2$ is
# $\sigma_k^2 + (\mu_k - m_k)^2$. Therefore
#
# $$
# \mathrm{KL}(q \,\|\, p) = \frac12 \sum_k \left[ \log \frac{s_k^2}{\sigma_k^2} - 1
# + \frac{\sigma_k^2 + (\mu_k - m_k)^2}{s_k^2} \right].
# $$


# %%
def kl(mu, sigma2, m, s2):
    return 0.5 * ((s2 / sigma2).log() - 1 + (sigma2 + (mu - m) ** 2) / s2).sum(dim=-1)


# %% [markdown]
# With two topics, $z$ lies in a plane and we can do every integral on a grid. Take a standard normal prior, three
# words, a text that uses the first of them three times and the second once, and Gaussians $q$ of a fixed width that
# slide from one topic to the other.
# The ELBO uses our formula, while the evidence and the gap come from the grid alone.

# %%
from torch.distributions import Normal

steps = torch.linspace(-7, 7, 141, dtype=torch.float64)
z, cell = torch.cartesian_prod(steps, steps), (steps[1] - steps[0]) ** 2
phi, w = torch.tensor([[0.8, 0.15, 0.05], [0.05, 0.15, 0.8]]).double(), torch.tensor([3.0, 1, 0]).double()

log_likelihood = (z.softmax(dim=1) @ phi).log() @ w
log_joint = log_likelihood + Normal(0, 1).log_prob(z).sum(dim=1)
log_evidence = (log_joint.exp().sum() * cell).log()

shifts, elbos, sigma2 = np.linspace(-0.8, 1.8, 27), [], torch.tensor([0.7, 0.7])
for shift in shifts:
    mu = torch.tensor([shift, -shift])
    log_q = Normal(mu, sigma2.sqrt()).log_prob(z).sum(dim=1)
    elbos.append((log_q.exp() * log_likelihood).sum() * cell - kl(mu, sigma2, m=0, s2=1))
    gap = (log_q.exp() * (log_q - (log_joint - log_evidence))).sum() * cell
    assert gap > 0 and np.isclose(elbos[-1] + gap, log_evidence, atol=1e-5)

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(6.5, 2.9))
axis.axhline(log_evidence, color="black", label=r"$\log p(w)$")
axis.plot(shifts, elbos, color=BLUE, label="ELBO")
axis.fill_between(
    shifts, np.array(elbos), log_evidence.item(), color=ORANGE, alpha=0.25, linewidth=0, label="gap"
)
axis.set(xlabel=r"how far $q$ leans towards the first topic: $\mu_1 = -\mu_2$", ylabel="log probability")
axis.legend(loc="lower center")
show_figure(
    "The ELBO stays below the evidence, and comes closest when $q$ leans towards the first topic, as the "
    "words do.",
    "An arch-shaped curve of the ELBO under a flat line for the log evidence, with the gap between them "
    "shaded.",
)

# %% [markdown]
# The ELBO does not quite touch the evidence, because none of these Gaussians is the true posterior, whose coordinates
# are not independent.
#
# ### A Gaussian in place of the Dirichlet
#
# We supposed a Gaussian prior on $z$, but LDA has a Dirichlet prior on $\theta$. The *Laplace approximation* turns one
# into the other: it replaces a density by the Gaussian with the same peak and the same curvature of the logarithm
# there.
#
# **Step 1: the density of $z$.** Adding a constant to every $z_k$ leaves $\theta$ unchanged, so hold $z_K$ fixed for
# the moment. The derivatives of the softmax are $\partial \theta_k / \partial z_j = \theta_k (\delta_{kj} - \theta_j)$, where
# $\delta_{kj}$ is 1 if $k = j$ and otherwise 0. For $k, j < K$ they form a diagonal matrix $D$ minus an outer product
# $a a^\top$, with $D_{kk} = a_k = \theta_k$. The identity $\det(D - a a^\top) = (1 - a^\top D^{-1} a) \det D$ gives
#
# $$
# \det \frac{\partial \theta}{\partial z} = \Big(1 - \sum_{k<K} \theta_k\Big) \prod_{k<K} \theta_k = \prod_{k=1}^K \theta_k.
# $$
#
# A change of variables multiplies the density by this determinant, which raises each exponent $\alpha_k - 1$ by one.
# With $\alpha_0 = \sum_k \alpha_k$, and up to a constant,
#
# $$
# \log p(z) = \sum_k \alpha_k \log \theta_k = \sum_k \alpha_k z_k - \alpha_0 \log \sum_j e^{z_j}.
# $$
#
# This too ignores a constant added to every $z_k$, so we may trade "$z_K$ is fixed" for the symmetric "$z$ sums to
# zero".
#
# **Step 2: the peak.** The derivative in $z_k$ is $\alpha_k - \alpha_0 \theta_k$. It vanishes at
# $\theta_k = \alpha_k / \alpha_0$, that is, where $z_k$ is $\log \alpha_k$ plus a constant. With the sum at zero,
#
# $$
# m_k = \log \alpha_k - \frac1K \sum_j \log \alpha_j.
# $$
#
# **Step 3: the curvature.** Minus the second derivatives are $\alpha_0 \theta_k (\delta_{kj} - \theta_j)$. At the peak
# they form the matrix $H = A - \alpha \alpha^\top / \alpha_0$, where $A$ is diagonal with entries $\alpha_k$. The
# Gaussian's covariance $\Sigma$ must invert $H$ on the vectors that sum to zero. Let $\mathbf{1}$ be a vector of ones,
# and $C = I - \mathbf{1}\mathbf{1}^\top / K$ the matrix that subtracts a vector's mean; on those vectors, $C$ is the
# identity. Try $\Sigma = C A^{-1} C$. Since $H \mathbf{1} = 0$ we have $HC = H$, and since $\mathbf{1}^\top C = 0$,
#
# $$
# H \Sigma = H A^{-1} C = \big(I - \alpha \mathbf{1}^\top / \alpha_0\big)\, C = C,
# $$
#
# as required. We keep only the diagonal of $\Sigma$, a second approximation:
#
# $$
# \begin{aligned}
# s_k^2 &= \sum_j \frac{(\delta_{kj} - 1/K)^2}{\alpha_j} \\
# &= \frac{1}{\alpha_k} \Big(1 - \frac2K\Big) + \frac{1}{K^2} \sum_j \frac{1}{\alpha_j}.
# \end{aligned}
# $$
#
# Automatic differentiation checks steps 2 and 3, and the package's function.

# %%
from torch.autograd.functional import hessian, jacobian

from shorttext_core.lcsntm.network import laplace_prior


def laplace(alpha):
    m = alpha.log() - alpha.log().mean()
    s2 = (1 - 2 / len(alpha)) / alpha + (1 / alpha).sum() / len(alpha) ** 2
    return m, s2


def log_density(z):
    return alpha @ z.log_softmax(dim=0)


alpha = torch.tensor([0.5, 1.0, 2.0, 4.0]).double()
m, s2 = laplace(alpha)
assert jacobian(log_density, m).abs().max() < 1e-12
assert torch.allclose(torch.linalg.pinv(-hessian(log_density, m), atol=1e-9).diag(), s2)
torch.testing.assert_close((m, s2), laplace_prior(alpha))

# %% tags=["hide-input"]
corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
figure, axes = plt.subplots(2, 3, figsize=(7.5, 4.6))
for column, concentration in enumerate((0.2, 1.0, 5.0)):
    m, s2 = laplace(torch.full((3,), concentration))
    draws = {
        "Dirichlet": (rng.dirichlet([concentration] * 3, 700), BLUE),
        "Laplace": ((m + s2.sqrt() * torch.randn(700, 3)).softmax(dim=1).numpy(), ORANGE),
    }
    for axis, (name, (thetas, colour)) in zip(axes[:, column], draws.items(), strict=True):
        axis.fill(*corners.T, fill=False, edgecolor=GREY, linewidth=0.8)
        axis.scatter(*(thetas @ corners).T, s=5, color=colour, alpha=0.5, linewidth=0)
        for k, (x, y) in enumerate(corners):
            axis.text(x, y + (0.04 if y else -0.11), rf"$\theta_{k + 1} = 1$", ha="center", size=8)
        axis.set(aspect="equal", xlim=(-0.15, 1.15), ylim=(-0.15, 1.02))
        axis.set_title(rf"{name}, $\alpha_k$ = {concentration:g}", size=10)
        axis.axis("off")
show_figure(
    r"Draws of $\theta$ over three topics: a corner is a pure topic, and the centre an even blend. A "
    r"larger $\alpha$ moves the texts towards the centre, and the Gaussian below follows the Dirichlet "
    "above.",
    "Six triangles of dots, Dirichlet above and Laplace below, for alpha of 0.2, 1 and 5. The dots move "
    "from the corners to the centre.",
)

# %% [markdown]
# The match is rough. At $\alpha = 1$ the Gaussian avoids the edges, and at $\alpha = 5$ it is still a little too
# narrow: keeping only the diagonal of $\Sigma$ costs most when the topics are few. That is tolerable,
# because the prior is only a starting point: we begin at $\alpha_k = 1$, where $m_k = 0$ and $s_k^2 = 1 - 1/K$, and let
# training adjust $m$ and $s^2$.
#
# ### A product of topics
#
# ProdLDA's last change gives it its name. Let $\beta$ be a $K \times V$ matrix of free weights, with
# $\phi_k = \operatorname{softmax}(\beta_k)$. LDA takes the softmax first and then blends. ProdLDA blends first:
#
# $$
# p(v \mid \theta) \propto \exp \sum_k \theta_k \beta_{kv}
# = \prod_k \big(e^{\beta_{kv}}\big)^{\theta_k} \propto \prod_k \phi_{kv}^{\theta_k}.
# $$
#
# The last step divides by factors that do not depend on $v$. We call this half of the model the *decoder*. Compare the
# two rules on an invented pair of topics, blended half and half.

# %%
toy_words = ["goal", "coach", "league", "court", "judge", "jury", "appeal"]
toy_phi = torch.tensor([[30, 25, 22, 20, 1, 1, 1], [1, 1, 1, 25, 27, 23, 22]]) / 100
half = torch.tensor([0.5, 0.5])
mixture, product = half @ toy_phi, (half @ toy_phi.log()).softmax(dim=0)
assert mixture.max() <= toy_phi.max() < product[toy_words.index("court")]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
pd.DataFrame(toy_phi.T.numpy(), toy_words, ["sport", "law"]).plot.bar(color=[GREEN, GREY], rot=0, ax=left)
blends = {"mixture (LDA)": mixture.numpy(), "product (ProdLDA)": product.numpy()}
pd.DataFrame(blends, toy_words).plot.bar(color=[BLUE, ORANGE], rot=0, ax=right)
left.set(title="two topics", xlabel="word", ylabel="probability")
right.set(title="their even blend", xlabel="word")
show_figure(
    "Two invented topics, and their even blend as a mixture and as a product.",
    "Two bar charts over seven words. The mixture is nearly flat, and the product has one tall bar, at "
    "the shared word court.",
)

# %% [markdown]
# The mixture allows any word that *either* topic likes, and can never be sharper than its sharpest topic. The product
# favours words that *both* accept, here "court", and rises above both. Each topic has a veto.
#
# ## CTM and LCSNTM: give the inference network more to read
#
# The derivation of the ELBO held for *any* $q$. The inference network may therefore read whatever helps it to infer
# $z$, and the bound is still a bound on the probability of the bag of words.
#
# The contextualised topic model, CTM, lets it read a sentence embedding $b$ of the text beside the bag $w$. Two
# headlines with no word in common can now get the same topics, because a pretrained encoder knows that they are alike.
# LCSNTM takes $b$ from the extended text instead. Its only other change is to give $\mu$ and $\sigma^2$ a network each.
#
# ## LCSNTM on one page

# %% tags=["hide-input"]
boxes = {
    "x": (0, 0.5, "short\ntext $x$", BLUE),
    "long": (1.25, 0, "extended\ntext", ORANGE),
    "w": (2.6, 1, "bag of\nwords $w$", BLUE),
    "b": (2.6, 0, "embedding\n$b$", ORANGE),
    "q": (3.95, 0.5, "inference\nnetworks", GREY),
    "theta": (5.4, 0.5, "proportions\n$\\theta$", GREY),
    "out": (6.9, 0.5, "bag of\nwords $w$", BLUE),
}
arrows = [("x", "w", "count"), ("x", "long", "imagine"), ("long", "b", ""), ("w", "q", ""), ("b", "q", "")]
arrows += [("q", "theta", "$\\mu, \\sigma$"), ("theta", "out", "$\\beta$")]
figure, axis = plt.subplots(figsize=(8.5, 2.1))
patches = {}
for name, (x, y, label, colour) in boxes.items():
    frame = {"boxstyle": "round,pad=0.45", "facecolor": (colour, 0.2), "edgecolor": colour}
    patches[name] = axis.text(x, y, label, ha="center", va="center", size=9, bbox=frame).get_bbox_patch()
for start, end, label in arrows:
    (x0, y0), (x1, y1) = boxes[start][:2], boxes[end][:2]
    line = {"arrowstyle": "->", "color": "black", "patchA": patches[start], "patchB": patches[end]}
    axis.annotate("", (x1, y1), (x0, y0), arrowprops=line)
    position = (0.35, 0) if label == "imagine" else ((x0 + x1) / 2 - 0.03, (y0 + y1) / 2 + 0.09)
    axis.text(*position, label, ha="center", size=9)
axis.set(xlim=(-0.5, 7.5), ylim=(-0.35, 1.35))
axis.axis("off")
show_figure(
    "LCSNTM. Follow the orange path: the imagined words go in, and never come out. Only the blue bag of "
    "words is reconstructed.",
    "A diagram. A short text gives a bag of words, and an extended text and its embedding. Both feed the "
    "inference networks, whose proportions reconstruct the bag of words.",
)

# %% [markdown]
# If a continuation drifts into the weather, no topic is rewarded for predicting "rain", and the network is free to
# ignore whatever in $b$ does not help it to predict the real words.
#
# > **Algorithm: LCSNTM**
# >
# > *Given* short texts $x_i$, a generator, an encoder, and the number of topics $K$.
# >
# > 1. **Prepare.** Count the words of each short text: $w$. Imagine a continuation, and embed the extended text: $b$.
# > 2. **Initialise** two inference networks and $\beta$ at random, and the prior $m, s^2$ by Laplace's approximation.
# > 3. **Repeat** on batches of texts:
# >    - compute $\mu$ and $\sigma^2$ from $(w, b)$, with one network for each;
# >    - draw $\varepsilon$, and let $\theta = \operatorname{softmax}(\mu + \sigma \odot \varepsilon)$;
# >    - decode $p = \operatorname{softmax}(\theta \beta)$;
# >    - take a gradient step on $-\sum_v w_v \log p_v + \mathrm{KL}\big(q(z) \,\|\, p(z)\big)$.
# > 4. **Return** each text's mean $\theta$, and for each topic the words with the largest $\beta_{kv}$.
#
# The code adds two practical devices. *Dropout* zeroes a random share of a layer during training. *Batch normalisation*
# shifts and scales each column of a layer to mean 0 and variance 1 over the texts of a batch. On $\mu$, it bars the
# easiest way to make the divergence small, which is to give every text the same $\mu$ and learn nothing: *posterior
# collapse*. On the decoder's logits, it keeps the most frequent words from taking over every topic. With these devices,
# the loss is the negative ELBO of a perturbed model, in which the texts of a batch affect one another.
#
# This cell is the whole method. It takes only the two pretrained models from the package: the generator's stored,
# model-written continuations of chapter 7, and the encoder of chapter 1.

# %%
from torch.nn import functional as F

from shorttext_book.experiments.imagined import load_extended
from shorttext_core.text.encoders import embed


def inference_network(n_inputs, n_topics, dropout):
    return nn.Sequential(
        nn.Linear(n_inputs, 100),
        nn.Softplus(),
        nn.Linear(100, 100),
        nn.Softplus(),
        nn.Dropout(dropout),
        nn.Linear(100, n_topics),
        nn.BatchNorm1d(n_topics, affine=False),
    )


class TopicModel(nn.Module):
    def __init__(self, n_words, embedding_size, n_topics, dropout=0.2):
        super().__init__()
        # 2. Initialise. The prior is Laplace's approximation to a Dirichlet with every α equal to 1.
        self.to_mu = inference_network(n_words + embedding_size, n_topics, dropout)
        self.to_log_sigma2 = inference_network(n_words + embedding_size, n_topics, dropout)
        self.beta = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_topics, n_words)))
        self.m = nn.Parameter(torch.zeros(n_topics))
        self.log_s2 = nn.Parameter(torch.full((n_topics,), 1 - 1 / n_topics).log())
        self.dropout = nn.Dropout(dropout)

    def infer(self, w, b):
        """The variational posterior's mean and variance, and one draw of θ from it."""
        both = torch.cat([w, b], dim=1)
        mu, sigma2 = self.to_mu(both), self.to_log_sigma2(both).exp()
        return mu, sigma2, (mu + sigma2.sqrt() * torch.randn(mu.shape)).softmax(dim=1)

    def negative_elbo(self, w, b):
        mu, sigma2, theta = self.infer(w, b)
        logits = F.batch_norm(
            self.dropout(theta) @ self.beta, None, None, training=True
        )  # a product of topics
        reconstruction = -(w * logits.log_softmax(dim=1)).sum(dim=1)
        s2 = self.log_s2.exp()
        divergence = 0.5 * ((s2 / sigma2).log() - 1 + (sigma2 + (mu - self.m) ** 2) / s2).sum(dim=1)
        return reconstruction + divergence


def fit_topic_model(w, b, words, n_topics, n_steps=500):
    model = TopicModel(w.shape[1], b.shape[1], n_topics)
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99))

    # 3. Repeat. The learning rate falls to zero over the second half.
    for step in range(n_steps):
        optimiser.param_groups[0]["lr"] = 5e-3 * min(1, 2 * (1 - step / n_steps))
        batch = torch.randperm(len(w))[:256]
        optimiser.zero_grad()
        model.negative_elbo(w[batch], b[batch]).mean().backward()
        optimiser.step()

    # 4. Return the keywords, and the mean of θ over 20 draws.
    model.eval().requires_grad_(False)
    mu, sigma2, _ = model.infer(w, b)
    theta = (mu + sigma2.sqrt() * torch.randn(20, 1, n_topics)).softmax(dim=2).mean(dim=0)
    return model, words[model.beta.topk(10).indices.numpy()].tolist(), theta.numpy()


# 1. Prepare. The entries of a unit vector are tiny beside word counts, so we standardise them.
w = torch.tensor(data.counts.toarray())
b = torch.tensor(embed(load_extended(data.corpus), max_tokens=512))
b = (b - b.mean(dim=0)) / (b.std(dim=0) + 1e-6)

page_model, page_keywords, page_theta = fit_topic_model(w, b, words, K)
pd.DataFrame({"keywords": map(" ".join, page_keywords[:5])}).rename_axis(columns="topic")

# %% [markdown]
# The package's network computes the same function with less work: it looks up the few words of a text, where ours
# multiplies by a row of zeros. We give both the same weights, inputs and noise, switch dropout off, and compare the
# loss of each text and the gradient.

# %%
from shorttext_core.lcsntm.network import TopicNetwork
from shorttext_core.lcsntm.training import as_bags

ours = TopicModel(V, b.shape[1], K, dropout=0.0)
theirs = TopicNetwork(V, b.shape[1], K, separate_networks=True, dropout=0.0)
ours.beta = theirs.beta
for network, source in [(ours.to_mu, theirs), (ours.to_log_sigma2, theirs.variance_network)]:
    network[0].weight.data = torch.cat([source.word_weights.T, source.embedding_layer[0].weight], dim=1).data
    network[0].bias, network[2], network[5] = (
        source.embedding_layer[0].bias,
        source.hidden_layer,
        source.output_layer,
    )

torch.manual_seed(seed)
our_loss = ours.negative_elbo(w[:64], b[:64])
torch.manual_seed(seed)
their_loss = sum(theirs(as_bags(data.counts[:64]), b[:64], noise=torch.randn(64, K)))

gradients = [torch.autograd.grad(loss.mean(), theirs.beta) for loss in (our_loss, their_loss)]
torch.testing.assert_close(our_loss, their_loss, rtol=1e-3, atol=1e-3)
torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)

# %% [markdown]
# In the package, this model is `LCSNTM(preset="paper")`. That preset trains as CTM does, for 100 epochs in batches of
# 64; the page takes fewer and larger steps. Further down, a cell checks that the two score alike when trained alike.
#
# ## LCSNTM+, our variant
#
# The package's default, `preset="fast"`, departs from the published model in seven ways, so it has a name of its own.
# Four changes leave the loss as it is:
#
# 1. **One network** gives both $\mu$ and $\sigma^2$.
# 2. **Dropout on the inputs.** A network that sees all of $w$ can memorise it and neglect the meaning. LCSNTM+ hides
#    60% of $w$ and of $b$ at each step, and still asks for all of $w$ back.
# 3. **Fewer, larger steps**, as on the page. It then takes $\theta$ at the centre of $q$, with no draws.
# 4. **Keywords by use.** They are ranked by their use in a topic's texts, not by $\beta$. The last section says why.
#
# The other three change the method. Two of them use the *neighbours* $\mathcal{N}_i$ of text $i$: the $L = 10$ texts
# most like it, by the cosine of the embeddings plus half that of the TF-IDF vectors. (A small corpus gets fewer, and
# in a large one they are sought among some 5,000 random texts.)
#
# 5. **Borrowed words.** Four words are thin evidence, so text $i$ must also reconstruct the mean bag of its neighbours.
#    With $w^{(i)}$ for the bag of text $i$, the first term of the loss gets
#    $w^{(i)} + \frac1L \sum_{j \in \mathcal{N}_i} w^{(j)}$ in place of $w^{(i)}$.
#    The loss is then no longer a bound on the probability of one text, but every word in it still comes from a short
#    text.
# 6. **An initial partition.** From random weights, training often merges two subjects and splits a third. So K-Means
#    first divides the texts into $K$ groups, by their embeddings and TF-IDF vectors averaged over neighbours. The
#    inference network learns those groups for 60 steps, and $\beta_k$ starts from the words of group $k$.
# 7. **A brake on drift.** $b$ is the sum of the extended text's embedding and the short text's own, scaled to unit
#    length.
#
# On a corpus with very few words, such as the embedded one, LCSNTM+ also reconstructs $b$. Its settings are the same
# for all corpora, but were chosen by their scores on TagMyNews, StackOverflow, the search snippets and the embedded
# corpus, so figures on those are a little optimistic. On your own texts, it is this:
#
# ```python
# from shorttext_core import LCSNTM, Imaginer
#
# topics = LCSNTM(n_topics=20, imaginer=Imaginer(), random_state=0)
# proportions = topics.fit_transform(texts)
# topics.keywords(10)
# ```
#
# ## Training them all
#
# With an embedding of no dimensions, the page's model is a ProdLDA. For the others, `fit_topics` runs the package on
# our fixed vocabulary, as [chapter 9](09_topic_benchmarks.ipynb) does with more models and corpora. LDA is
# scikit-learn's. CTM and LCSNTM are the published models, with the page's short training. **CTM+** is LCSNTM+ given
# the short text's own embedding, so those two differ in imagination alone; they run with several seeds, and the
# others once.

# %%
from shorttext_book.experiments.studies.topics import SHORT_TRAINING
from shorttext_book.experiments.topics import FittedTopics, fit_topics

seeds, size = range(seed, seed + n_seeds), {"n_topics": K}
runs = {
    "LDA": [fit_topics("lda", data, seed, size)],
    "ProdLDA": [FittedTopics(*fit_topic_model(w, b[:, :0], words, K), settings={})],
    "CTM": [fit_topics("ctm", data, seed, size | SHORT_TRAINING)],
    "LCSNTM": [fit_topics("lcsntm", data, seed, size | SHORT_TRAINING)],
    "LCSNTM, one page": [FittedTopics(page_model, page_keywords, page_theta, settings={})],
    "CTM+": [fit_topics("ctm", data, each, size) for each in seeds],
    "LCSNTM+": [fit_topics("lcsntm", data, each, size) for each in seeds],
}
lda, lcsntm = runs["LDA"][0], runs["LCSNTM+"][0]

# %% [markdown]
# ### What the topics are
#
# The table shows the largest topics of LCSNTM+. Beside each stands the LDA topic whose proportions correlate best
# with it, so one LDA topic may appear twice.

# %%
correlation = np.corrcoef(lcsntm.proportions.T, lda.proportions.T)[:K, K:]
largest = np.argsort(-lcsntm.proportions.sum(axis=0))[:8]
pairs = {k: (lcsntm.keywords[k], lda.keywords[correlation[k].argmax()]) for k in largest}
table = pd.DataFrame.from_dict(pairs, orient="index", columns=["LCSNTM+", "LDA"])
table.map(lambda keywords: " ".join(keywords[:7]))

# %% [markdown]
# Try to give each list a name, and count the words that do not fit it. The labels, which no model has seen, offer a
# second look: how does each class spread over the topics?

# %% tags=["hide-input"]
classes = pd.Series(labels).value_counts().index[:12]
figure, axes = plt.subplots(2, 1, figsize=(8, 6.2))
spreads = [pd.DataFrame(fit.proportions).groupby(labels).mean().loc[classes] for fit in (lcsntm, lda)]
for axis, name, fit, spread in zip(axes, ("LCSNTM+", "LDA"), (lcsntm, lda), spreads, strict=True):
    order = np.argsort(spread.to_numpy().argmax(axis=0), kind="stable")
    sns.heatmap(
        spread[order],
        vmin=0,
        vmax=max(each.max(axis=None) for each in spreads),
        cmap="Blues",
        cbar_kws={"label": "mean proportion"},
        xticklabels=[fit.keywords[k][0] for k in order],
        yticklabels=[corpus.label_names[label] for label in classes],
        ax=axis,
    )
    axis.set(xlabel=f"topic of {name}, by its first keyword", ylabel="class")
    plt.setp(axis.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
show_figure(
    "How each class spreads over the topics, on one colour scale. A dark staircase means that each class "
    "has a few topics of its own. A pale, even sheet means that the proportions say little about the "
    "class.",
    "Two heat maps of classes by topics, for LCSNTM+ and for LDA.",
)

# %% [markdown]
# ## Scoring topics
#
# ### Coherence: NPMI
#
# The ten keywords of a good topic occur together more often than chance would have it. Let $p(u)$ be the share of texts
# that hold the word $u$, and $p(u, v)$ the share that hold both $u$ and $v$. The *normalised pointwise mutual
# information* (Lau et al., 2014) is
#
# $$
# \operatorname{NPMI}(u, v) = \frac{\log \dfrac{p(u, v)}{p(u)\, p(v)}}{-\log p(u, v)}.
# $$
#
# For independent words the numerator is 0. For words that only ever occur together, $p(u, v) = p(u) = p(v)$ and the
# ratio is 1. As $p(u, v) \to 0$ it tends to $-1$. A model's score is the mean over the 45 pairs of each topic, and
# over topics. We count in the short texts, for every model.
#
# At $p(u, v) = 0$ the formula is undefined, and we saw that most pairs never meet. One convention, gensim's and ours,
# adds $10^{-12}$ to $p(u, v)$. Another scores such a pair 0. (A keyword that is missing from the texts altogether would
# score $-1$ under ours; with a shared vocabulary there is none.)

# %%
from itertools import combinations

from shorttext_core.metrics import cwe, irbo, npmi

column = {word: v for v, word in enumerate(words)}


def pair_scores(topics):
    u, v = np.array([(column[a], column[b]) for topic in topics for a, b in combinations(topic, 2)]).T
    p_u, p_v, p_uv = together[u, u] / N, together[v, v] / N, together[u, v] / N + 1e-12
    return np.log(p_uv / (p_u * p_v)) / -np.log(p_uv), together[u, v] > 0


scores, have_met = pair_scores(lcsntm.keywords)
assert np.isclose(scores.mean(), npmi(lcsntm.keywords, data.documents))
assert np.isclose((scores * have_met).mean(), npmi(lcsntm.keywords, data.documents, unseen="zero"))


# %% tags=["hide-input"]
def top_words(scores):
    return words[np.argsort(-scores, axis=1)[:, :10]].tolist()


keyword_sets = {
    "random words": top_words(rng.random((K, V))),
    "LDA": lda.keywords,
    "LCSNTM+": lcsntm.keywords,
}
figure, axis = plt.subplots(figsize=(7, 3))
conventions = {}
for (name, topics), colour in zip(keyword_sets.items(), (GREY, ORANGE, BLUE), strict=True):
    scores, have_met = pair_scores(topics)
    axis.hist(scores, np.linspace(-1, 1, 41), histtype="step", linewidth=1.6, color=colour, label=name)
    conventions[name] = [1 - have_met.mean(), scores.mean(), (scores * have_met).mean()]
axis.set(xlabel="NPMI of a pair of keywords", ylabel="pairs")
axis.legend()
show_figure(
    "The NPMI of each pair of keywords. The heap on the left is the pairs that never meet, and its "
    "position comes from the arbitrary $10^{-12}$.",
    "Three outline histograms, for random words, LDA and LCSNTM+, with one heap below zero and another "
    "above.",
)

if is_default_run:
    assert conventions["LDA"][1] < 0 < conventions["LDA"][2]
headings = ["share of pairs that never meet", "NPMI, smoothed", "NPMI, such pairs as 0"]
pd.DataFrame(conventions, headings).T.round(3)

# %% [markdown]
# The table shows what follows: the convention moves a score a long way, and can change its sign.
# **An NPMI on short texts means nothing without its convention and its reference corpus.** The paper states neither, so
# its NPMI cannot be compared with ours. From here on we use the smoothed one.
#
# ### Coherence: CWE
#
# NPMI punishes two related words that happen not to meet. *Coherence by word embeddings* (Fang et al., 2016) asks a
# pretrained model instead. With a unit vector $e_u$ for each word, it is the mean of $e_u^\top e_v$ over the same
# pairs. Our vectors come from the sentence encoder, given one word at a time. That flatters the models that read the
# same encoder. The paper does not name its vectors, so CWE too can be compared only within this book.
#
# ### Diversity: IRBO
#
# Twenty copies of one good topic would be very coherent. So we also compare the topics with one another. Let $a_d$ be
# the share of their first $d$ keywords that two topics have in common. Their *rank-biased overlap* (Webber et al.,
# 2010) averages $a_d$ with weights $(1 - \rho) \rho^{d-1}$, which sum to 1 over all depths and favour the top;
# $\rho = 0.9$. Our lists end at ten, so the weight that is left, $\rho^{10}$, goes to $a_{10}$:
#
# $$
# \operatorname{RBO} = (1 - \rho) \sum_{d=1}^{10} \rho^{d-1} a_d + \rho^{10} a_{10}.
# $$
#
# The *inverted* RBO is one minus its mean over all pairs of topics: 0 if all are the same, and 1 if no two share a
# word.


# %%
def rbo(first, second, rho=0.9):
    a = np.array([len(set(first[:d]) & set(second[:d])) / d for d in range(1, 11)])
    return (1 - rho) * rho ** np.arange(10) @ a + rho**10 * a[-1]


topics, e = lcsntm.keywords, dict(zip(words, embed(words.tolist()), strict=True))
assert np.isclose(
    np.mean([e[u] @ e[v] for topic in topics for u, v in combinations(topic, 2)]), cwe(topics, e)
)
assert np.isclose(1 - np.mean([rbo(*pair) for pair in combinations(topics, 2)]), irbo(topics))

# %% [markdown]
# ### Accuracy
#
# Those three scores judge the keywords. To judge the proportions, we ask how well logistic regression predicts a text's
# class from its $\theta$ alone, in five-fold cross-validation.
#
# ## Which step pays?
#
# Here are all four scores for every model. Higher is better in each.

# %%
from shorttext_book.experiments.topics import score_topics

shown = {"npmi": "NPMI", "cwe": "CWE", "irbo": "IRBO", "accuracy": "accuracy"}
results = pd.DataFrame([{"model": name, **score_topics(fit, data)} for name in runs for fit in runs[name]])
by_model = results.rename(columns=shown).groupby("model", sort=False)[list(shown.values())]
mean, deviation = by_model.mean(), by_model.std()
if is_default_run:
    assert (abs(mean.loc["LCSNTM, one page"] - mean.loc["LCSNTM"]) < 0.06).all()  # the page and the package
    assert mean["accuracy"]["CTM"] - mean["accuracy"]["ProdLDA"] > 2 * abs(mean["accuracy"].diff()["LCSNTM"])

table = mean.map("{:.3f}".format) + deviation.map(lambda value: f" ± {value:.3f}" if value >= 0 else "")
table.assign(runs=by_model.size()).rename_axis(None)

# %% tags=["hide-input"]
from shorttext_book.experiments.topics import classification_accuracy

alone = classification_accuracy(embed(texts), labels)
figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
for axis, score in zip(axes, ("npmi", "accuracy"), strict=True):
    axis.scatter(results[score], results["model"], color=BLUE, alpha=0.7)
    axis.set(xlabel=shown[score])
    axis.grid(axis="y", color="0.9")
axes[0].axvline(conventions["random words"][1], color=GREY, linestyle=":", label="random words")
axes[1].axvline(np.bincount(labels).max() / N, color=GREY, linestyle=":", label="always the largest class")
axes[1].axvline(alone, color=RED, linestyle="--", label="the whole embedding")
axes[0].invert_yaxis()
for axis in axes:
    axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, fontsize=8)
show_figure(
    "Coherence and accuracy of each model. Each dot is one run, and further right is better.",
    "Two dot plots with a row for each model, with vertical lines for chance and for a classifier on the "
    "whole embedding.",
)

accuracy, coherence = mean["accuracy"], mean["NPMI"]
say(
    "In the table, ± is the standard deviation over seeds. A classifier that gets the short text's whole embedding "
    f"reaches {alone:.3f}. The distance to it is what we pay for describing a text by {K} numbers that a person can read."
)
conclude(
    corpus,
    f"From LDA's accuracy of {accuracy['LDA']:.3f}, the steps are {accuracy.diff()['ProdLDA']:+z.3f} to ProdLDA, "
    f"{accuracy.diff()['CTM']:+z.3f} to CTM and {accuracy.diff()['LCSNTM']:+z.3f} to LCSNTM, which reaches "
    f"{accuracy['LCSNTM']:.3f}. LCSNTM+ reaches {accuracy['LCSNTM+']:.3f}, with an NPMI of {coherence['LCSNTM+']:.3f} "
    f"against LCSNTM's {coherence['LCSNTM']:.3f}.",
)

# %% [markdown]
# The embedding is the step that pays. The step from CTM to LCSNTM is one seed, and adds a second network as well as
# imagination. Is imagination alone, the only costly part, worth more than the luck of a seed? We ask of the pair that
# differs in nothing else.

# %%
from scipy.stats import ttest_ind

verdicts = []
for score in ("accuracy", "npmi"):
    imagined, plain = (results.loc[results["model"] == name, score] for name in ("LCSNTM+", "CTM+"))
    low, high = ttest_ind(imagined, plain).confidence_interval(0.95)
    verdict = "a gain" if low > 0 else "a loss" if high < 0 else "no clear change"
    verdicts.append(
        f"{shown[score]} by {(low + high) / 2:+z.3f} ({low:+z.3f} to {high:+z.3f}: **{verdict}**)"
    )
conclude(
    corpus,
    f"From CTM+ to LCSNTM+, imagination changes {verdicts[0]} and {verdicts[1]}. In brackets are 95% intervals from "
    f"{n_seeds} seeds of each model. They hold for one small generator, one set of its continuations and one encoder.",
)

# %% [markdown]
# ### Beside the paper
#
# These figures are **quoted** from Tables 3 and 4 of Akash et al. (2023), for TagMyNews. The first three columns
# are for 20 topics; the paper does not say how many its accuracies used, and gives no spread. They are those of
# logistic regression.
#
# | Quoted | NPMI | CWE | IRBO | Accuracy |
# |---|---|---|---|---|
# | LDA | −0.040 | 0.107 | 0.998 | 0.370 |
# | CTM | −0.009 | 0.158 | 0.996 | 0.675 |
# | LCSNTM with BART-large-CNN | 0.015 | 0.168 | 0.992 | 0.682 |
# | LCSNTM with T5-large | 0.007 | 0.161 | 0.993 | 0.676 |
# | LCSNTM with GPT-2-large | 0.009 | 0.162 | 0.985 | 0.657 |
#
# Only the last two columns can be set beside ours, and even there the models differ. The paper imagines 100 to 200
# tokens with generators five to ten times the size of our Flan-T5-small, which writes 32. Its encoder is
# paraphrase-distilroberta-base-v2; ours is all-MiniLM-L6-v2, which was trained on more data. So neither a higher nor a
# lower figure of ours is due to the method alone. But notice the pattern in the paper's own accuracies: a leap from LDA
# to CTM, and then LCSNTM within two points of CTM, on either side.
#
# ### Is it only the ranking of keywords?
#
# One loose end. The weights $\beta$ are a doubtful guide to keywords: batch normalisation undoes any shift or positive
# scaling of a word's column, so the loss does not determine how one word's weights compare with another's (exercise 3).
# LCSNTM+ looks at the texts instead. It shares out the words of text $i$, whose proportions are $\theta_{ik}$, among
# the topics in the shares
# $r_{ik} = \sqrt{\theta_{ik}} / \sum_j \sqrt{\theta_{ij}}$, and ranks the words by *relevance*:
#
# $$
# \hat\phi_{kv} = \frac{\sum_i r_{ik} w^{(i)}_v}{\sum_{v'} \sum_i r_{ik} w^{(i)}_{v'}},
# \qquad
# \text{relevance}_{kv} = \hat\phi_{kv} \log \frac{\hat\phi_{kv}}{\bar\phi_v},
# $$
#
# where $w^{(i)}_v$ counts word $v$ in text $i$. So $\hat\phi_{kv}$ is the word's share of all that topic $k$
# received, and $\bar\phi_v$ is its share of the whole corpus. A relevant word is both common in the topic and more
# common there than elsewhere; the square root evens out the shares, which tilts that balance towards common words.
# This rule could help any model's NPMI, so fairness demands that we try both rules on all.

# %%
from shorttext_core._inputs import distinct_texts

once = distinct_texts(texts).first_rows  # the estimator counts copies of a text once


def relevance(theta):
    roots = theta[once].astype(float) ** 0.5
    shared_out = (roots / roots.sum(axis=1, keepdims=True)).T @ data.counts[once]
    phi_hat = shared_out / shared_out.sum(axis=1, keepdims=True)
    return phi_hat * np.log(phi_hat / (shared_out.sum(axis=0) / shared_out.sum()))


for scores, keywords in zip(relevance(lcsntm.proportions), lcsntm.keywords, strict=True):
    assert np.allclose([scores[column[word]] for word in keywords], np.sort(scores)[::-1][:10])

rankings = {}
for name, (fit, *_) in runs.items():
    weights = fit.model.beta.numpy() if isinstance(fit.model, TopicModel) else fit.model.components_
    rankings[name] = [
        pair_scores(top_words(each))[0].mean() for each in (weights, relevance(fit.proportions))
    ]
rankings = pd.DataFrame(rankings, ["NPMI, by weight", "NPMI, by relevance"]).T
rankings.round(3)

# %% tags=["hide-input"]
lead = rankings.loc["LCSNTM+"] - rankings.loc["LDA"]
conclude(
    corpus,
    f"With the same rule for both, the NPMI of LCSNTM+ differs from LDA's by {lead.iloc[0]:+z.3f} by weight and by "
    f"{lead.iloc[1]:+z.3f} by relevance (first seed). "
    + ("It leads under either rule." if lead.min() > 0 else "It does not lead under both rules."),
)

# %% [markdown]
# ## Summary
#
# - A topic model explains a bag of words by proportions of topics. LDA mixes the topics; ProdLDA multiplies them.
# - The ELBO is reconstruction minus a divergence from the prior. A Laplace approximation makes the Dirichlet prior a
#   Gaussian, and the divergence a formula.
# - The bound holds for any $q$, so the inference network may read anything. CTM gives it the short text's embedding and
#   LCSNTM the extended text's. Both reconstruct only short texts, so no imagined word becomes a keyword.
# - Judge keywords by coherence and diversity together, and proportions by accuracy. State the convention of an NPMI.
# - Before you pay for imagination on your own texts, fit CTM+ with `extended=texts`, and compare over several seeds.
#
# ## History and further reading
#
# Topic models begin with probabilistic latent semantic analysis (Hofmann, 1999), to which LDA added the prior; Blei
# (2012) is a gentle survey. For short texts, three remedies came before language models: pool texts into longer ones
# (Mehrotra et al., 2013), model the corpus's pairs of words (Yan et al., 2013), or allow each text one topic (Yin and
# Wang, 2014).
#
# Miao et al. (2016) brought amortised inference to documents. ProdLDA took its Laplace approximation from MacKay (1998)
# and its decoder from the product of experts of Hinton (2002). BERTopic (Grootendorst, 2022) goes the other way from
# CTM: it clusters the embeddings and only then looks for words.
#
# Akash et al. (2023) themselves note that reconstructing the short text does not cure drift where texts are as sparse
# as TagMyNews's, or the domain is narrow. And before you trust any automatic score of coherence, read Hoyle et al.
# (2021), who found that such scores can name a winner where people see none.
#
# ## Exercises
#
# **1.** Show that under LDA no word can be likelier in a blend than in the topic that likes it most. Where does the
# argument fail for ProdLDA?
#
# <details>
# <summary>Solution</summary>
#
# $\sum_k \theta_k \phi_{kv} \le \max_k \phi_{kv} \sum_k \theta_k = \max_k \phi_{kv}$. The product
# $\prod_k \phi_{kv}^{\theta_k}$ obeys the same bound, but it must still be divided by its sum over $v$. A geometric
# mean is at most the arithmetic one, so that sum is at most 1, and far less when the topics disagree. The division
# lifts the few words on which they agree.
#
# </details>
#
# **2.** CTM maps the embedding to $V$ numbers, $P b + c$, and feeds them to a linear layer with weights $W$ and $h$
# outputs. Show that one linear layer can do the same. Count the weights for an embedding of 384 numbers, $V = 1{,}500$
# and $h = 100$. Will the two forms train alike?
#
# <details>
# <summary>Solution</summary>
#
# $W (P b + c) = (W P) b + W c$, a linear layer with weights $WP$. The two maps have
# $384 \times 1{,}500 + 1{,}500 \times 100 = 726{,}000$ weights, and their product has $38{,}400$. They represent the
# same functions, but do not train alike: a step on both $W$ and $P$ is not the same as a step on $WP$.
#
# </details>
#
# **3.** Replace the weights of one word, $\beta_{kv}$ for all $k$, by $\gamma \beta_{kv} + \eta$ with $\gamma > 0$.
# Ignoring dropout, what happens to the loss, and to the keywords by weight?
#
# <details>
# <summary>Solution</summary>
#
# Since $\theta$ sums to 1, the word's logit $\ell$ becomes $\gamma \ell + \eta$ in every text. Batch normalisation
# subtracts the mean, which removes $\eta$, and divides by the standard deviation, which removes $\gamma$ (apart from
# the tiny constant that guards that division). The loss is unchanged, yet a large $\eta$ makes the word the first
# keyword of every topic. Ranking by weight works in practice only because all columns start small and grow under the
# same optimiser.
#
# </details>
#
# **4.** Two words each occur in 10 of 5,000 texts. What is their smoothed NPMI if they never meet, and if they meet
# once?
#
# <details>
# <summary>Solution</summary>
#
# Here $p(u)\,p(v) = 4 \times 10^{-6}$. If they never meet, the score is
# $\log(10^{-12} / (4 \times 10^{-6})) / \log 10^{12} = -0.55$. If they meet once, $p(u, v) = 2 \times 10^{-4}$ and it
# is $\log 50 / \log 5{,}000 = 0.46$. A single text moves the pair across half of the scale.
#
# </details>
#
# **5.** Give LCSNTM+ the worst drift there is: each text followed by the continuation of another. What do you expect of
# its keywords and its accuracy?
#
# <details>
# <summary>Solution</summary>
#
# ```python
# from shorttext_core import LCSNTM
# from shorttext_book.experiments.imagined import load_continuations
#
# shuffled = rng.permutation(load_continuations(data.corpus))
# wrong = [f"{x} {y}" for x, y in zip(texts, shuffled)]
# model = LCSNTM(K, random_state=seed)
# classification_accuracy(model.fit_transform(texts, extended=wrong), labels), model.keywords(10)
# ```
#
# The keywords must still be words of the short texts. But $b$ now blends the text with an unrelated one, so expect the
# accuracy to fall below that of CTM+, and further with `settings={"short_text_share": 0}`, which releases the brake.
# The design keeps drift out of the vocabulary; it does not keep it out of the proportions. [Chapter
# 9](09_topic_benchmarks.ipynb) takes up such controls.
#
# </details>
