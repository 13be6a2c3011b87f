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
# *Run time: about three minutes on one CPU core.*
#
# A clustering puts each text in one group. A *topic model* describes each text as a blend of topics, say two parts sport to one
# part law, and describes each topic by a list of keywords. It learns the blends and the topics by seeing which words occur
# together, and short texts offer very little of that evidence.
#
# [Chapter 7](07_imagination.ipynb) made texts longer with a language model, and found that some of what it imagines is off the
# subject. The *long-text contextualised short-text neural topic model*, LCSNTM (Akash et al., 2023), uses the imagined text as a
# hint, but is never trained to explain it. We call its source "the paper". LCSNTM is the last of four models, each a small change
# to the one before:
#
# | Model | What changes |
# |---|---|
# | LDA (Blei et al., 2003) | This is the starting point: a text is a mixture of topics. |
# | ProdLDA (Srivastava and Sutton, 2017) | A neural network infers the blend, and topics are multiplied instead of added. |
# | CTM (Bianchi et al., 2020) | The network also reads an embedding of the text. |
# | LCSNTM | The network reads the embedding of the *extended* text: the short text and its continuation. |
#
# We derive each step and put the whole model on one page. We then describe LCSNTM+, our own variant and the package's
# default, and train all the models on news headlines to see which step helps most.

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
import numpy as np
import pandas as pd
import torch
from torch import nn

from shorttext_book.chapters import topic_plots
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import use_style

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus(corpus_name)
rng, _ = np.random.default_rng(seed), torch.manual_seed(seed)
# The prose describes the default run, so only that run is checked against the prose.
is_default_run = (corpus.name, n_topics, seed) == ("tagmynews", 20, 0)

# %% [markdown]
# ## Bags of words
#
# All four models explain which words a text contains, and ignore their order. With a vocabulary of $V$ words, a text becomes its
# *bag of words* $w = (w_1, \dots, w_V)$, where $w_v$ counts the occurrences of word $v$. We lower-case the texts, take sequences
# of two or more letters as words, and drop rare words and stop words such as "the". All models share this vocabulary.

# %%
from shorttext_book.experiments.topics import prepare

data = prepare(corpus)
texts, labels = data.corpus.texts, data.corpus.labels
words = np.array(data.vocabulary.words)
N, V, K = len(texts), len(words), n_topics

present = (data.counts > 0).astype(float)
together = (present.T @ present).toarray()  # how many texts contain both of two words
never_together = (together[np.triu_indices(V, 1)] == 0).mean()

# %% tags=["hide-input"]
say(
    f"That leaves $N$ = {N:,} texts in {len(set(labels))} classes, and $V$ = {V:,} words, each in at least "
    f"{data.min_texts} texts. A text has {data.counts.sum() / N:.1f} of these words on average. Of all pairs of "
    f"words, {never_together:.1%} never occur in the same text."
)

# %% [markdown]
# ## LDA: a text is a mixture of topics
#
# There are $K$ topics. Topic $k$ is a distribution over words, $\phi_k = (\phi_{k1}, \dots, \phi_{kV})$. Each text has *topic
# proportions* $\theta = (\theta_1, \dots, \theta_K)$, which are positive and sum to 1. *Latent Dirichlet allocation* (LDA)
# assumes that a text was generated like this:
#
# 1. Draw $\theta$ from the *prior*, a Dirichlet distribution with density $p(\theta) \propto \prod_k \theta_k^{\alpha_k - 1}$.
#    The positive numbers $\alpha_k$ set how even the proportions tend to be. If all are 1, every $\theta$ is equally likely.
# 2. For each word, draw a topic $k$ with probability $\theta_k$, and then the word $v$ with probability $\phi_{kv}$.
#
# Summing over the unobserved topic gives the probability of one word. Given $\theta$, the words are independent, so their log
# probabilities add:
#
# $$
# \begin{aligned}
# p(v \mid \theta) &= \sum_{k=1}^K \theta_k \phi_{kv}, \\
# \log p(w \mid \theta) &= \sum_{v=1}^V w_v \log p(v \mid \theta).
# \end{aligned}
# $$
#
# (Strictly, this is the probability of the words in the order written. Counting the other orders adds a constant to the
# logarithm.) To learn the topics we would like to maximise the *evidence* $p(w) = \int p(w \mid \theta)\, p(\theta)\, d\theta$ of
# every text, which is its probability under the model. To describe a text we want the *posterior* $p(\theta \mid w)$, the
# distribution of its proportions given its words. Both need an integral over $K - 1$ dimensions that is too costly to compute
# exactly. LDA approximates the posterior by a separate small optimisation for each text. For a headline, that optimisation has
# only about four words to work with.
#
# ## ProdLDA: let a network do the inference
#
# ### The evidence lower bound
#
# Write the proportions as $\theta = \operatorname{softmax}(z)$, that is $\theta_k = e^{z_k} / \sum_j e^{z_j}$, so that $z$ may be
# any vector of $K$ numbers. Let $q(z)$ be any density that we like, the **variational posterior**, which stands in for the true
# posterior $p(z \mid w)$. Bayes' rule says $p(w) = p(w \mid z)\, p(z) / p(z \mid w)$ for every $z$. Take logarithms, and add and
# subtract $\log q(z)$:
#
# $$
# \log p(w) = \log p(w \mid z) - \log \frac{q(z)}{p(z)} + \log \frac{q(z)}{p(z \mid w)}.
# $$
#
# Now take the expectation over $z$ drawn from $q$, written $\mathbb{E}_q$. The left side does not depend on $z$, so it is
# unchanged. The last two terms become *Kullback-Leibler divergences*, $\mathrm{KL}(q \,\|\, p) = \mathbb{E}_q \log (q / p)$,
# which measure how much two densities differ:
#
# $$
# \begin{aligned}
# \log p(w) = {}
# & \underbrace{\mathbb{E}_q \log p(w \mid z) - \mathrm{KL}\big(q(z) \,\|\, p(z)\big)}_{\text{ELBO}} \\
# & + \underbrace{\mathrm{KL}\big(q(z) \,\|\, p(z \mid w)\big)}_{\text{gap}}.
# \end{aligned}
# $$
#
# A divergence is never negative, because $\log a \le a - 1$ gives
# $-\mathrm{KL}(q \,\|\, p) = \mathbb{E}_q \log(p/q) \le \mathbb{E}_q (p/q) - 1 = \int p(z)\, dz - 1 = 0$. So the gap is at least
# zero, and the first part, which does not involve the true posterior, is a lower bound on $\log p(w)$. It is called the *evidence
# lower bound* (ELBO), and its sum over the texts is the paper's objective. Maximising it over $q$ narrows the gap, and maximising
# it over the topics improves the model. The ELBO's first term rewards a $z$ that *reconstructs* the words (makes them probable),
# and its second keeps $q$ near the prior. Our loss is the negative ELBO.
#
# ProdLDA takes for $q$ a Gaussian with independent coordinates, $z_k \sim \mathcal{N}(\mu_k, \sigma_k^2)$. One network, the
# *inference network*, computes $\mu$ and $\log \sigma^2$ from the text. This is called **amortised inference**: all texts share
# the network's weights, so what it learns from one text helps with the next. To train it, we need both terms of the ELBO in a
# form that we can differentiate.
#
# **The reconstruction term.** If $\varepsilon$ is a vector of standard normal numbers, then $z = \mu + \sigma \odot \varepsilon$
# has the distribution $q$, where $\odot$ multiplies entry by entry. So $\log p(w \mid z)$ at one random $\varepsilon$ is an
# unbiased estimate of $\mathbb{E}_q \log p(w \mid z)$, and is differentiable in $\mu$ and $\sigma$. This is the
# *reparameterisation trick* (Kingma and Welling, 2013).
#
# **The KL term.** Suppose that the prior is also a Gaussian with independent coordinates, with means $m_k$ and
# variances $s_k^2$. The logarithm of the ratio of the two densities is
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
    terms = (s2 / sigma2).log() - 1 + (sigma2 + (mu - m) ** 2) / s2
    return 0.5 * terms.sum(dim=-1)


# %% [markdown]
# We can check numerically that the ELBO and the gap add up to $\log p(w)$. With two topics, $z$ lies in a plane, so we can
# compute every integral on a grid. We take a standard normal prior, a vocabulary of three words, and a text that uses the first
# word three times and the second once. We keep the variances of $q$ fixed and move its mean, so that it favours first one topic
# and then the other. The ELBO uses our formula for the KL term, while the evidence and the gap come from the grid alone.

# %%
from torch.distributions import Normal

steps = torch.linspace(-7, 7, 141, dtype=torch.float64)
z, cell = torch.cartesian_prod(steps, steps), (steps[1] - steps[0]) ** 2
phi = torch.tensor([[0.8, 0.15, 0.05], [0.05, 0.15, 0.8]]).double()
w = torch.tensor([3.0, 1, 0]).double()

log_likelihood = (z.softmax(dim=1) @ phi).log() @ w
log_joint = log_likelihood + Normal(0, 1).log_prob(z).sum(dim=1)
log_evidence = (log_joint.exp().sum() * cell).log()

shifts, elbos, sigma2 = np.linspace(-0.8, 1.8, 27), [], torch.tensor([0.7, 0.7])
for shift in shifts:
    mu = torch.tensor([shift, -shift])
    log_q = Normal(mu, sigma2.sqrt()).log_prob(z).sum(dim=1)
    reconstruction = (log_q.exp() * log_likelihood).sum() * cell
    elbos.append(reconstruction - kl(mu, sigma2, m=0, s2=1))
    gap = (log_q.exp() * (log_q - (log_joint - log_evidence))).sum() * cell
    assert gap > 0 and np.isclose(elbos[-1] + gap, log_evidence, atol=1e-5)

# %% tags=["hide-input"]
topic_plots.plot_elbo(shifts, np.array(elbos), log_evidence.item())
show_figure(
    "The ELBO stays below the log evidence. It comes closest when $q$ leans towards the first topic, which "
    "is the topic that explains the text's words best.",
    "An arch-shaped curve of the ELBO under a flat line for the log evidence, with the gap between them "
    "shaded.",
)

# %% [markdown]
# The ELBO does not quite touch the evidence, because none of these Gaussians is the true posterior, whose coordinates
# are not independent.
#
# ### A Gaussian in place of the Dirichlet
#
# We assumed a Gaussian prior on $z$, but LDA has a Dirichlet prior on $\theta$. The *Laplace approximation* finds a Gaussian that
# imitates the Dirichlet. It replaces a density by the Gaussian that has the same peak, and the same curvature of the log density
# at that peak.
#
# **Step 1: the density of $z$.** Adding a constant to every $z_k$ leaves $\theta$ unchanged, so hold $z_K$ fixed for the moment.
# The derivatives of the softmax are $\partial \theta_k / \partial z_j = \theta_k (\delta_{kj} - \theta_j)$, where $\delta_{kj}$
# is 1 if $k = j$ and otherwise 0. For $k, j < K$ they form a diagonal matrix $D$ minus an outer product $a a^\top$, with
# $D_{kk} = a_k = \theta_k$. The identity $\det(D - a a^\top) = (1 - a^\top D^{-1} a) \det D$ gives
#
# $$
# \det \frac{\partial \theta}{\partial z} = \Big(1 - \sum_{k<K} \theta_k\Big) \prod_{k<K} \theta_k = \prod_{k=1}^K \theta_k.
# $$
#
# The density of $z$ is the Dirichlet density of $\theta$ times this determinant, so each exponent $\alpha_k - 1$ becomes
# $\alpha_k$. With $\alpha_0 = \sum_k \alpha_k$, and up to a constant,
#
# $$
# \log p(z) = \sum_k \alpha_k \log \theta_k = \sum_k \alpha_k z_k - \alpha_0 \log \sum_j e^{z_j}.
# $$
#
# This expression does not change when we add a constant to every $z_k$. So we may replace the constraint that $z_K$
# is fixed by the symmetric constraint that $z$ sums to zero.
#
# **Step 2: the peak.** The derivative of $\log p(z)$ with respect to $z_k$ is $\alpha_k - \alpha_0 \theta_k$. It vanishes at
# $\theta_k = \alpha_k / \alpha_0$, that is, where $z_k$ is $\log \alpha_k$ plus a constant. We choose the constant that makes $z$
# sum to zero, which gives the Gaussian's mean:
#
# $$
# m_k = \log \alpha_k - \frac1K \sum_j \log \alpha_j.
# $$
#
# **Step 3: the curvature.** The negated second derivatives are $\alpha_0 \theta_k (\delta_{kj} - \theta_j)$. At the peak they
# form the matrix $H = A - \alpha \alpha^\top / \alpha_0$, where $A$ is diagonal with entries $\alpha_k$. For a Gaussian, this
# matrix is the inverse of the covariance $\Sigma$, so $\Sigma$ must invert $H$ on the vectors that sum to zero. Let $\mathbf{1}$
# be a vector of ones, and $C = I - \mathbf{1}\mathbf{1}^\top / K$ the matrix that subtracts a vector's mean; on those vectors,
# $C$ is the identity. Try $\Sigma = C A^{-1} C$. Since $H \mathbf{1} = 0$, we have $HC = H$. Using also
# $\alpha^\top A^{-1} = \mathbf{1}^\top$ and $\mathbf{1}^\top C = 0$, we get
#
# $$
# H \Sigma = H A^{-1} C = \big(I - \alpha \mathbf{1}^\top / \alpha_0\big)\, C = C,
# $$
#
# as required. As a second approximation, we keep only the diagonal of $\Sigma$, whose entries are $\sum_j C_{kj}^2 / \alpha_j$:
#
# $$
# \begin{aligned}
# s_k^2 &= \sum_j \frac{(\delta_{kj} - 1/K)^2}{\alpha_j} \\
# &= \frac{1}{\alpha_k} \Big(1 - \frac2K\Big) + \frac{1}{K^2} \sum_j \frac{1}{\alpha_j}.
# \end{aligned}
# $$
#
# We check steps 2 and 3 by automatic differentiation, and compare our formula with the package's function.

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
covariance = torch.linalg.pinv(-hessian(log_density, m), atol=1e-9)
assert torch.allclose(covariance.diag(), s2)
torch.testing.assert_close((m, s2), laplace_prior(alpha))

# %% tags=["hide-input"]
draws = {}
for concentration in (0.2, 1.0, 5.0):
    m, s2 = laplace(torch.full((3,), concentration))
    approximate = (m + s2.sqrt() * torch.randn(700, 3)).softmax(dim=1)
    draws[concentration] = rng.dirichlet([concentration] * 3, 700), approximate.numpy()
topic_plots.plot_triangles(draws)
show_figure(
    r"Draws of $\theta$ over three topics, from the Dirichlet prior (top) and from its Laplace approximation "
    r"(bottom). A corner is a pure topic, and the centre is an even blend. In both rows, a larger $\alpha$ "
    "moves the draws towards the centre.",
    "Six triangles of dots, Dirichlet above and Laplace below, for alpha of 0.2, 1 and 5. The dots move "
    "from the corners to the centre.",
)

# %% [markdown]
# The match is rough. At $\alpha = 1$ the Gaussian avoids the edges of the triangle. At $\alpha = 5$ it is still a little too
# narrow, because we kept only the diagonal of $\Sigma$, which matters most when there are few topics. We can tolerate this, since
# the prior is only a starting point. We begin at $\alpha_k = 1$, where $m_k = 0$ and $s_k^2 = 1 - 1/K$, and let training adjust
# $m$ and $s^2$.
#
# ### A product of topics
#
# ProdLDA is named after its last change to LDA. Let $\beta$ be a $K \times V$ matrix of unconstrained weights, whose row
# $\beta_k$ defines the topic $\phi_k = \operatorname{softmax}(\beta_k)$. LDA takes the softmax of each topic and then blends the
# results. ProdLDA blends the weights first and then takes the softmax, which multiplies the topics:
#
# $$
# p(v \mid \theta) \propto \exp \sum_k \theta_k \beta_{kv}
# = \prod_k \big(e^{\beta_{kv}}\big)^{\theta_k} \propto \prod_k \phi_{kv}^{\theta_k}.
# $$
#
# The last step divides each $e^{\beta_{kv}}$ by the denominator of its softmax, which does not depend on $v$. This half of the
# model, from $\theta$ to the word probabilities, is the *decoder*. We compare the mixture with the product for two invented
# topics in equal proportions.

# %%
toy_words = ["goal", "coach", "league", "court", "judge", "jury", "appeal"]
toy_phi = torch.tensor([[30, 25, 22, 20, 1, 1, 1], [1, 1, 1, 25, 27, 23, 22]]) / 100
half = torch.tensor([0.5, 0.5])
mixture, product = half @ toy_phi, (half @ toy_phi.log()).softmax(dim=0)
assert mixture.max() <= toy_phi.max() < product[toy_words.index("court")]

# %% tags=["hide-input"]
topic_plots.plot_blends(toy_words, toy_phi.numpy(), mixture.numpy(), product.numpy())
show_figure(
    "Two invented topics (left), and the word probabilities that their mixture and their product give (right).",
    "Two bar charts over seven words. The mixture is nearly flat, and the product has one tall bar, at "
    "the shared word court.",
)

# %% [markdown]
# The mixture allows any word that is probable under *either* topic, so it can never be more peaked than its most peaked topic.
# The product favours words that are probable under *both*, here "court", and can give such a word a higher probability than
# either topic does. Conversely, a topic can veto a word by giving it a probability near zero.
#
# ## CTM and LCSNTM: give the inference network more to read
#
# The derivation of the ELBO holds for *any* $q$. The inference network may therefore read whatever helps it to infer $z$, and the
# ELBO remains a lower bound on the log probability of the bag of words.
#
# In the *contextualised topic model* (CTM), the network reads a sentence embedding $b$ of the text as well as the bag $w$. Two
# headlines with no word in common can then get the same topics, because a pretrained encoder knows that they are alike. LCSNTM
# computes $b$ from the extended text instead. Its only other change is to use one network for $\mu$ and another for $\sigma^2$.
# (The published CTM also passes $b$ through an extra linear layer, which does not change what it can compute; see exercise 2.)
#
# ## LCSNTM on one page

# %% tags=["hide-input"]
topic_plots.plot_lcsntm_diagram()
show_figure(
    "LCSNTM. The imagined words (orange) are only an input to the inference networks. The decoder "
    "reconstructs the short text's bag of words (blue), and nothing else.",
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
# > 1. **Prepare.** For each short text, count its words to get $w$, imagine a continuation, and embed the extended text to get $b$.
# > 2. **Initialise** two inference networks and $\beta$ at random, and the prior $m, s^2$ by the Laplace approximation.
# > 3. **Repeat** on batches of texts:
# >    - compute $\mu$ and $\sigma^2$ from $(w, b)$, with one network for each;
# >    - draw $\varepsilon$, and let $\theta = \operatorname{softmax}(\mu + \sigma \odot \varepsilon)$;
# >    - decode $p = \operatorname{softmax}(\theta \beta)$;
# >    - take a gradient step on $-\sum_v w_v \log p_v + \mathrm{KL}\big(q(z) \,\|\, p(z)\big)$.
# > 4. **Return** each text's mean $\theta$ under $q$, and for each topic the words with the largest $\beta_{kv}$.
#
# The code adds two practical devices. *Dropout* sets random entries of a vector to zero during training, here in the last hidden
# layer and in $\theta$. *Batch normalisation* shifts and scales each output of a layer to mean 0 and variance 1 over the texts of
# a batch. Applied to $\mu$, it prevents *posterior collapse*, in which the network makes the KL term small by giving every text
# the same $\mu$, and so learns nothing. Applied to the decoder's logits $\theta \beta$, it keeps the most frequent words from
# dominating every topic. With these devices, the loss is the negative ELBO of a slightly different model, in which the texts of a
# batch affect one another.
#
# The next cell is the whole method. From the package it takes only the stored, model-written continuations of chapter 7 and the
# sentence encoder of chapter 1.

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
        # 2. Initialise. The prior approximates a Dirichlet with every α equal to 1.
        n_inputs = n_words + embedding_size
        self.to_mu = inference_network(n_inputs, n_topics, dropout)
        self.to_log_sigma2 = inference_network(n_inputs, n_topics, dropout)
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
        logits = self.dropout(theta) @ self.beta  # a product of topics
        logits = F.batch_norm(logits, None, None, training=True)
        reconstruction = -(w * logits.log_softmax(dim=1)).sum(dim=1)
        s2 = self.log_s2.exp()
        terms = (s2 / sigma2).log() - 1 + (sigma2 + (mu - self.m) ** 2) / s2
        return reconstruction + 0.5 * terms.sum(dim=1)  # the KL term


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


# 1. Prepare. We standardise b, whose entries are tiny compared with word counts.
w = torch.tensor(data.counts.toarray())
b = torch.tensor(embed(load_extended(data.corpus), max_tokens=512))
b = (b - b.mean(dim=0)) / (b.std(dim=0) + 1e-6)

page_model, page_keywords, page_theta = fit_topic_model(w, b, words, K)
pd.DataFrame({"keywords": map(" ".join, page_keywords[:5])}).rename_axis(columns="topic")

# %% [markdown]
# The package's network computes the same function with less work: it looks up the weights of the few words in each text, whereas
# ours multiplies by all of $w$, which is nearly all zeros. To check this, we give both networks the same weights, inputs and
# noise, switch dropout off, and compare the loss of each text and the gradient.

# %%
from shorttext_book.chapters.topic_checks import assert_same_as_package

without_dropout = TopicModel(V, b.shape[1], K, dropout=0.0)
assert_same_as_package(without_dropout, data.counts[:64], b[:64], seed)

# %% [markdown]
# In the package, this model is `LCSNTM(preset="paper")`. That preset trains as CTM does, for 100 epochs (passes over the corpus)
# in batches of 64, whereas our cell takes fewer and larger steps. A later cell checks that the two get similar scores when they
# are trained in the same way.
#
# ## LCSNTM+, our variant
#
# The package's default, `preset="fast"`, departs from the published model in seven ways, so we give it its own name.
# Four of the changes leave the loss as it is:
#
# 1. **One network** computes both $\mu$ and $\sigma^2$.
# 2. **Dropout on the inputs.** A network that sees all of $w$ can memorise it and neglect its meaning. LCSNTM+ hides
#    60% of the entries of $w$ and $b$ at each step, but must still reconstruct all of $w$.
# 3. **Fewer, larger steps**, as in our cell above. After training, $\theta$ is computed at the mean of $q$, without sampling.
# 4. **Keywords by relevance.** Words are ranked by how characteristic they are of a topic's texts, and not by $\beta$.
#    [A later section](#is-it-only-the-ranking-of-keywords) gives the formula and the reason.
#
# The other three change the method itself. Two of them use the *neighbours* $\mathcal{N}_i$ of text $i$, which are
# the $L = 10$ texts most similar to it. Similarity is the cosine of the embeddings plus half the cosine of the TF-IDF
# vectors. (A small corpus gets fewer neighbours, and a large one is searched in random blocks of about 5,000 texts.)
#
# 5. **The neighbours' words.** Four words are little evidence, so each text must also reconstruct the mean bag of words of its
#    neighbours. The loss is then no longer the negative ELBO of one text, but every word that the model must reconstruct still
#    comes from a short text.
# 6. **An initial partition.** From random weights, training often puts two subjects in one topic and splits a third. So LCSNTM+
#    starts from a K-Means clustering of the texts.
# 7. **Both embeddings.** To limit the harm of drift, $b$ combines the extended text's embedding with the short text's.
#
# > **Algorithm: LCSNTM+**
# >
# > *Given* short texts $x_i$, a generator, an encoder, and the number of topics $K$.
# >
# > 1. **Prepare.** Count the words of short text $i$ to get $w^{(i)}$. Imagine a continuation. Add the embeddings of the
# >    short and the extended text, and scale the sum to unit length to get $b$ (change 7).
# > 2. **Find the neighbours** $\mathcal{N}_i$, and form each text's target
# >    $\tilde w = w^{(i)} + \frac1L \sum_{j \in \mathcal{N}_i} w^{(j)}$ (change 5).
# > 3. **Initialise.** Average the embeddings and the TF-IDF vectors over neighbours, and divide the texts into $K$
# >    groups by K-Means. Train the inference network for 60 steps to predict each text's group, and set $\beta_k$
# >    from the word frequencies of group $k$ (change 6). Set the prior as in LCSNTM.
# > 4. **Repeat** for about 400 to 600 steps, on batches of 256 texts (change 3):
# >    - hide 60% of $w$ and $b$, and compute $\mu$ and $\sigma^2$ from the rest with one network (changes 2 and 1);
# >    - draw $\varepsilon$, and let $\theta = \operatorname{softmax}(\mu + \sigma \odot \varepsilon)$;
# >    - decode $p = \operatorname{softmax}(\theta \beta)$;
# >    - take a gradient step on $-\sum_v \tilde w_v \log p_v + \mathrm{KL}\big(q(z) \,\|\, p(z)\big)$.
# > 5. **Return** $\theta = \operatorname{softmax}(\mu)$ for each text, and the most relevant words for each topic
# >    (changes 3 and 4).
#
# On a corpus whose texts have very few words in common, such as the small corpus `support` that ships with the package, the
# decoder of LCSNTM+ must also reconstruct $b$. The model's settings are the same for all corpora. But we chose them by their
# scores on TagMyNews, StackOverflow, WebSnippets and `support`, so our figures on those four are a little optimistic.
# [Chapter 9](09_topic_benchmarks.ipynb) undoes the seven changes one at a time. To run LCSNTM+ on your own texts, write:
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
# Without an embedding, our one-page model is ProdLDA. The function `fit_topics` fits the other models on our fixed vocabulary, as
# it does in [chapter 9](09_topic_benchmarks.ipynb). LDA comes from scikit-learn. CTM and LCSNTM are the published models, with
# the short training of our cell and without CTM's extra linear layer. **CTM+** is LCSNTM+ given only the short text's embedding,
# so it differs from LCSNTM+ only in that it imagines nothing. We run CTM+ and LCSNTM+ with several seeds, and the other models
# once.

# %%
from shorttext_book.experiments.studies.topics import SHORT_TRAINING
from shorttext_book.experiments.topics import FittedTopics, fit_topics

seeds, size = range(seed, seed + n_seeds), {"n_topics": K}
runs = {
    "LDA": [fit_topics("lda", data, seed, size)],
    "ProdLDA": [FittedTopics(*fit_topic_model(w, b[:, :0], words, K), settings={})],
    "CTM": [fit_topics("ctm", data, seed, size | SHORT_TRAINING)],
    "LCSNTM": [fit_topics("lcsntm", data, seed, size | SHORT_TRAINING)],
    "LCSNTM, one page": [FittedTopics(page_model, page_keywords, page_theta, {})],
    "CTM+": [fit_topics("ctm", data, each, size) for each in seeds],
    "LCSNTM+": [fit_topics("lcsntm", data, each, size) for each in seeds],
}
lda, lcsntm = runs["LDA"][0], runs["LCSNTM+"][0]

# %% [markdown]
# ### What the topics are
#
# The table shows the largest topics of LCSNTM+. Beside each is the LDA topic whose proportions, across the texts, correlate best
# with its own. The same LDA topic may appear twice.

# %%
correlation = np.corrcoef(lcsntm.proportions.T, lda.proportions.T)[:K, K:]
largest = np.argsort(-lcsntm.proportions.sum(axis=0))[:8]
rows = {}
for k in largest:
    pair = lcsntm.keywords[k], lda.keywords[correlation[k].argmax()]
    rows[k] = [" ".join(keywords[:7]) for keywords in pair]
pd.DataFrame(rows, ["LCSNTM+", "LDA"]).T

# %% [markdown]
# Try to give each list a name, and count the words that do not fit it. The true labels, which no model has seen,
# allow a second check: we can see how each class is spread over the topics.

# %% tags=["hide-input"]
topic_plots.plot_classes_by_topics({"LCSNTM+": lcsntm, "LDA": lda}, labels, corpus.label_names)
show_figure(
    "The mean topic proportions of each class, for LCSNTM+ (top) and LDA (bottom), on one colour scale. A "
    "staircase of dark cells means that each class has a few topics of its own. Pale, even rows mean that the "
    "proportions say little about the class.",
    "Two heat maps of classes by topics, for LCSNTM+ and for LDA.",
)

# %% [markdown]
# ## Scoring topics
#
# ### Coherence: NPMI
#
# A topic is *coherent* if its ten keywords belong together. One sign of this is that they occur in the same texts more often than
# they would by chance. Let $p(u)$ be the share of texts that contain the word $u$, and $p(u, v)$ the share that contain both $u$
# and $v$. The *normalised pointwise mutual information* (Lau et al., 2014) is
#
# $$
# \operatorname{NPMI}(u, v) = \frac{\log \dfrac{p(u, v)}{p(u)\, p(v)}}{-\log p(u, v)}.
# $$
#
# For independent words the numerator is 0. For words that only ever occur together, $p(u, v) = p(u) = p(v)$ and the ratio is 1.
# As $p(u, v) \to 0$ the ratio tends to $-1$. A model's score is the mean over the 45 pairs of keywords in each topic, and over
# all topics. The texts in which we count are the *reference corpus*, and for every model we use the short texts.
#
# At $p(u, v) = 0$ the formula is undefined, and we saw that most pairs of words never occur together. We follow the library
# gensim and *smooth* the score by adding $10^{-12}$ to $p(u, v)$. Another convention gives such a pair the score 0. (If a keyword
# occurs in no text of the reference corpus, we score its pairs $-1$. That cannot happen in this chapter, where the vocabulary
# comes from the short texts.)

# %%
from itertools import combinations

from shorttext_core.metrics import cwe, irbo, npmi

column = {word: v for v, word in enumerate(words)}


def pair_scores(topics):
    pairs = [pair for topic in topics for pair in combinations(topic, 2)]
    u, v = np.array([(column[first], column[second]) for first, second in pairs]).T
    p_u, p_v = together[u, u] / N, together[v, v] / N
    p_uv = together[u, v] / N + 1e-12
    return np.log(p_uv / (p_u * p_v)) / -np.log(p_uv), together[u, v] > 0


scores, co_occur = pair_scores(lcsntm.keywords)
assert np.isclose(scores.mean(), npmi(lcsntm.keywords, data.documents))
with_zeros = npmi(lcsntm.keywords, data.documents, unseen="zero")
assert np.isclose((scores * co_occur).mean(), with_zeros)


# %% tags=["hide-input"]
def top_words(scores):
    return words[np.argsort(-scores, axis=1)[:, :10]].tolist()


scored = {
    "random words": pair_scores(top_words(rng.random((K, V)))),
    "LDA": pair_scores(lda.keywords),
    "LCSNTM+": pair_scores(lcsntm.keywords),
}
conventions = {
    name: [1 - co_occur.mean(), scores.mean(), (scores * co_occur).mean()]
    for name, (scores, co_occur) in scored.items()
}
topic_plots.plot_pair_scores({name: scores for name, (scores, _) in scored.items()})
show_figure(
    "The NPMI of each pair of keywords. The peak on the left consists of the pairs that never occur "
    "together, and its position depends on the arbitrary constant $10^{-12}$.",
    "Three outline histograms, for random words, LDA and LCSNTM+, with one peak below zero and another above.",
)

if is_default_run:
    assert conventions["LDA"][1] < 0 < conventions["LDA"][2]
headings = ["share of pairs that never co-occur", "NPMI, smoothed", "NPMI, those pairs scored 0"]
pd.DataFrame(conventions, headings).T.round(3)

# %% [markdown]
# The table shows that the convention changes a score greatly, and can even change its sign. **An NPMI on short texts means
# nothing unless its convention and its reference corpus are stated.** The paper states neither, so its NPMI cannot be compared
# with ours. From here on we use the smoothed score.
#
# ### Coherence: CWE
#
# NPMI penalises two related words that happen never to occur together. *Coherence by word embeddings* (CWE; Fang et al., 2016)
# asks a pretrained model instead. With a unit vector $e_u$ for each word $u$, it is the mean of $e_u^\top e_v$ over the same
# pairs of keywords. We get the vectors by giving the sentence encoder one word at a time, so the score favours the topic models
# that read that encoder's embeddings. The paper does not name its vectors, so CWE too can be compared only within this book.
#
# ### Diversity: IRBO
#
# Twenty copies of one good topic would be very coherent, so we also measure how much the topics differ from one another. Take the
# first $d$ keywords of each of two topics, and let $a_d$ be the number that they have in common, divided by $d$. Their
# *rank-biased overlap* (RBO; Webber et al., 2010) averages $a_d$ with the weights $(1 - \rho) \rho^{d-1}$, where $\rho = 0.9$.
# These weights sum to 1 over all depths $d$, and favour the first keywords. Our lists end at ten words, so the remaining weight,
# $\rho^{10}$, goes to $a_{10}$:
#
# $$
# \operatorname{RBO} = (1 - \rho) \sum_{d=1}^{10} \rho^{d-1} a_d + \rho^{10} a_{10}.
# $$
#
# The *inverted* RBO (IRBO) is one minus the mean RBO over all pairs of topics. It is 0 if all topics are the same, and 1 if no
# two share a keyword. The cell checks CWE and IRBO against the package.


# %%
def rbo(first, second, rho=0.9):
    a = np.array([len(set(first[:d]) & set(second[:d])) / d for d in range(1, 11)])
    return (1 - rho) * rho ** np.arange(10) @ a + rho**10 * a[-1]


topics, e = lcsntm.keywords, dict(zip(words, embed(words.tolist()), strict=True))
cosines = [e[u] @ e[v] for topic in topics for u, v in combinations(topic, 2)]
overlaps = [rbo(first, second) for first, second in combinations(topics, 2)]
assert np.isclose(np.mean(cosines), cwe(topics, e))
assert np.isclose(1 - np.mean(overlaps), irbo(topics))

# %% [markdown]
# ### Accuracy
#
# NPMI, CWE and IRBO judge the keywords. To judge the proportions, we measure the accuracy with which logistic regression predicts
# a text's class from its $\theta$ alone, in five-fold cross-validation.
#
# ## Which step pays?
#
# The table gives all four scores for every model, and higher is better in each. For a model with several runs, it
# gives the mean and the standard deviation over seeds.

# %% tags=["hide-input"]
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
topic_plots.plot_runs(results, conventions["random words"][1], np.bincount(labels).max() / N, alone)
show_figure(
    "The coherence (left) and the accuracy (right) of each model. Each dot is one run, and further right is "
    "better. The dotted lines show chance, and the dashed line shows a classifier on the whole embedding.",
    "Two dot plots with a row for each model, with vertical lines for chance and for a classifier on the "
    "whole embedding.",
)

accuracy, coherence = mean["accuracy"], mean["NPMI"]
say(
    f"A classifier that gets the short text's whole embedding reaches an accuracy of {alone:.3f}. The "
    f"models' shortfall from that figure is the price of describing a text by {K} numbers that a person can interpret."
)
conclude(
    corpus,
    f"LDA has an accuracy of {accuracy['LDA']:.3f}. The step to ProdLDA changes it by "
    f"{accuracy.diff()['ProdLDA']:+z.3f}, the step to CTM by {accuracy.diff()['CTM']:+z.3f}, and the step to "
    f"LCSNTM by {accuracy.diff()['LCSNTM']:+z.3f}, which makes {accuracy['LCSNTM']:.3f}. LCSNTM+ reaches "
    f"{accuracy['LCSNTM+']:.3f}, and has an NPMI of {coherence['LCSNTM+']:.3f} where LCSNTM has "
    f"{coherence['LCSNTM']:.3f}.",
)

# %% [markdown]
# Of the three published steps from LDA to LCSNTM, adding the embedding (CTM) helps most. The step from CTM to LCSNTM is measured
# with only one seed, and adds a second network as well as imagination. To isolate imagination, which is the only costly part, we
# compare LCSNTM+ with CTM+. A seed gives both models the same initial weights, so we take the difference for each seed, and use a
# paired $t$-test to judge whether its mean differs from zero.

# %% tags=["hide-input"]
from scipy.stats import ttest_rel

verdicts = []
for score in ("accuracy", "npmi"):
    imagined, plain = (results.loc[results["model"] == name, score] for name in ("LCSNTM+", "CTM+"))
    low, high = ttest_rel(imagined, plain).confidence_interval(0.95)
    verdict = "a gain" if low > 0 else "a loss" if high < 0 else "no clear change"
    verdicts.append(f"{(low + high) / 2:+z.3f} ({low:+z.3f} to {high:+z.3f}: **{verdict}**)")
conclude(
    corpus,
    f"Imagination changes accuracy by {verdicts[0]} and NPMI by {verdicts[1]}. The ranges are 95% intervals "
    f"from {n_seeds} seeds. They apply to one small generator, one set of its continuations and one encoder.",
)

# %% [markdown]
# ### Beside the paper
#
# These figures are **quoted** from Tables 3 and 4 of Akash et al. (2023), for TagMyNews. The first three columns are for 20
# topics. The accuracy is that of logistic regression, for a number of topics that the paper does not state. The paper gives no
# spread over seeds.
#
# | Quoted | NPMI | CWE | IRBO | Accuracy |
# |---|---|---|---|---|
# | LDA | −0.040 | 0.107 | 0.998 | 0.370 |
# | CTM | −0.009 | 0.158 | 0.996 | 0.675 |
# | LCSNTM with BART-large-CNN | 0.015 | 0.168 | 0.992 | 0.682 |
# | LCSNTM with T5-large | 0.007 | 0.161 | 0.993 | 0.676 |
# | LCSNTM with GPT-2-large | 0.009 | 0.162 | 0.985 | 0.657 |
#
# Only the last two columns are on the same scale as ours, and even there the pretrained models differ. The paper imagines 100 to
# 200 tokens with generators five to ten times the size of our Flan-T5-small, which writes 32 tokens. Its encoder is
# paraphrase-distilroberta-base-v2, and ours is all-MiniLM-L6-v2, which was trained on more data. A difference between the paper's
# figures and ours is therefore not due to the method alone. But the paper's own accuracies show the same pattern as ours: a large
# gain from LDA to CTM, and then LCSNTM within two points of CTM, above or below.
#
# ### Is it only the ranking of keywords?
#
# LCSNTM+ ranks its keywords by a different rule than the other models, so its higher NPMI might come from that rule alone. We
# changed the rule because the weights $\beta$ are a doubtful guide to keywords. Batch normalisation undoes any shift or positive
# scaling of a word's column of $\beta$, so the loss does not determine how one word's weights compare with another's (exercise
# 3).
#
# LCSNTM+ finds its keywords from the texts instead. If text $i$ has the proportions $\theta_{ik}$, each of its words is divided
# among the topics, and topic $k$ receives the share $r_{ik} = \sqrt{\theta_{ik}} / \sum_j \sqrt{\theta_{ij}}$. Each topic's words
# are then ranked by their *relevance*:
#
# $$
# \hat\phi_{kv} = \frac{\sum_i r_{ik} w^{(i)}_v}{\sum_{v'} \sum_i r_{ik} w^{(i)}_{v'}},
# \qquad
# \text{relevance}_{kv} = \hat\phi_{kv} \log \frac{\hat\phi_{kv}}{\bar\phi_v}.
# $$
#
# Here $\hat\phi_{kv}$ is the share of word $v$ among all the words that topic $k$ received, and $\bar\phi_v$ is its share of the
# whole corpus. A relevant word is both common in the topic and more common there than elsewhere. The square root makes the shares
# $r_{ik}$ more even than the proportions, which favours common words. This rule could raise the NPMI of any model, so for a fair
# comparison we apply both rules to all of them.

# %%
from shorttext_core._inputs import distinct_texts

once = distinct_texts(texts).first_rows  # the estimator counts copies of a text once


def relevance(theta):
    roots = theta[once].astype(float) ** 0.5
    shared_out = (roots / roots.sum(axis=1, keepdims=True)).T @ data.counts[once]
    phi_hat = shared_out / shared_out.sum(axis=1, keepdims=True)
    phi_bar = shared_out.sum(axis=0) / shared_out.sum()
    return phi_hat * np.log(phi_hat / phi_bar)


# %% tags=["hide-input"]
for scores, keywords in zip(relevance(lcsntm.proportions), lcsntm.keywords, strict=True):
    assert np.allclose([scores[column[word]] for word in keywords], np.sort(scores)[::-1][:10])

rankings = {}
for name, (fit, *_) in runs.items():
    weights = fit.model.beta.numpy() if isinstance(fit.model, TopicModel) else fit.model.components_
    rankings[name] = [
        pair_scores(top_words(each))[0].mean() for each in (weights, relevance(fit.proportions))
    ]
rankings = pd.DataFrame(rankings, ["NPMI, ranked by weight", "NPMI, ranked by relevance"]).T
rankings.round(3)

# %% tags=["hide-input"]
lead = rankings.loc["LCSNTM+"] - rankings.loc["LDA"]
conclude(
    corpus,
    f"For the first seed, the NPMI of LCSNTM+ minus that of LDA is {lead.iloc[0]:+z.3f} when both rank by "
    f"weight, and {lead.iloc[1]:+z.3f} when both rank by relevance. LCSNTM+ "
    + ("leads under either rule." if lead.min() > 0 else "does not lead under both rules."),
)

# %% [markdown]
# Between LCSNTM and LCSNTM+, however, most of the difference in NPMI disappears when both rank keywords by the same rule.
#
# ## Summary
#
# - A topic model explains a bag of words by proportions of topics. LDA mixes the topics, and ProdLDA multiplies them.
# - The ELBO is a reconstruction term minus a KL divergence from the prior. The Laplace approximation replaces the
#   Dirichlet prior by a Gaussian, which gives that divergence a closed form.
# - The bound holds for any $q$, so the inference network may read anything. CTM gives it the short text's embedding, and LCSNTM
#   gives it the extended text's. Both reconstruct only the short texts, so no imagined word becomes a keyword.
# - Judge keywords by coherence and diversity together, and proportions by accuracy. Always state how NPMI was computed.
# - Before you spend time on imagining your own texts, fit CTM+ by passing `extended=texts` to `fit`. If you then try imagination,
#   compare the two models over several seeds.
#
# ## History and further reading
#
# Topic models begin with probabilistic latent semantic analysis (Hofmann, 1999), to which LDA added the prior. Blei
# (2012) is a gentle survey, and [chapter 9](09_topic_benchmarks.ipynb) reviews the earlier remedies for short texts.
#
# Miao et al. (2016) first applied amortised inference to documents. ProdLDA took its Laplace approximation from MacKay (1998) and
# its decoder from the product of experts of Hinton (2002). BERTopic (Grootendorst, 2022) also uses embeddings, but it clusters
# them first and only then looks for keywords.
#
# Akash et al. (2023) note that reconstructing the short text does not solve the problem of drift when the texts are
# as sparse as those of TagMyNews, or when the domain is narrow. Before you trust any automatic coherence score, read
# Hoyle et al. (2021), who found that such scores can declare a winner where people see no difference.
#
# ## Exercises
#
# **1.** Show that under LDA no word can be more probable in a blend than in the topic that gives it the highest
# probability. Where does the argument fail for ProdLDA?
#
# <details>
# <summary>Solution</summary>
#
# $\sum_k \theta_k \phi_{kv} \le \max_k \phi_{kv} \sum_k \theta_k = \max_k \phi_{kv}$. The product $\prod_k \phi_{kv}^{\theta_k}$
# obeys the same bound, but it must still be divided by its sum over $v$. A geometric mean is at most the arithmetic one, so that
# sum is at most 1, and far less when the topics disagree. The division lifts the few words on which they agree.
#
# </details>
#
# **2.** CTM maps the embedding to $V$ numbers, $P b + c$, with a learned matrix $P$ and vector $c$. It feeds them to a linear
# layer with weights $W$ and $h$ outputs. Show that one linear layer can do the same. Count the weights for an embedding of 384
# numbers, $V = 1{,}500$ and $h = 100$. Will the two forms train alike?
#
# <details>
# <summary>Solution</summary>
#
# $W (P b + c) = (W P) b + W c$, a linear layer with weights $WP$. Together $P$ and $W$ have
# $384 \times 1{,}500 + 1{,}500 \times 100 = 726{,}000$ weights, and their product has $38{,}400$. The two forms represent the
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
# Since $\theta$ sums to 1, the word's logit $\ell$ becomes $\gamma \ell + \eta$ in every text. Batch normalisation subtracts the
# mean, which removes $\eta$, and divides by the standard deviation, which removes $\gamma$ (apart from a tiny constant that
# prevents division by zero). The loss is unchanged, yet a large $\eta$ makes the word the first keyword of every topic. Ranking
# by weight works in practice only because all columns start small and grow under the same optimiser.
#
# </details>
#
# **4.** Two words each occur in 10 of 5,000 texts. What is their smoothed NPMI if they never occur together, and if
# they do so once?
#
# <details>
# <summary>Solution</summary>
#
# Here $p(u)\,p(v) = 4 \times 10^{-6}$. If they never occur together, the score is
# $\log(10^{-12} / (4 \times 10^{-6})) / \log 10^{12} = -0.55$. If they do so once, $p(u, v) = 2 \times 10^{-4}$ and the score is
# $\log 50 / \log 5{,}000 = 0.46$. A single text moves the pair across half of the scale from $-1$ to 1.
#
# </details>
#
# **5.** Give LCSNTM+ the worst possible drift, by following each text with the continuation of another. What do you
# expect to happen to its keywords and its accuracy?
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
# proportions = model.fit_transform(texts, extended=wrong)
# classification_accuracy(proportions, labels), model.keywords(10)
# ```
#
# The keywords must still be words of the short texts. But $b$ mixes each text with an unrelated one, so expect the accuracy to
# fall below that of CTM+. It should fall further with `settings={"short_text_share": 0}`, which undoes change 7. The design keeps
# drift out of the keywords, but not out of the proportions. [Chapter 9](09_topic_benchmarks.ipynb) runs such controls.
#
# </details>
