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
# # Pseudo-labels by optimal transport
#
# *Run time: about 1 minute on two CPU cores.*
#
# In [chapter 2](02_derivation.ipynb) the encoder module's cluster head learned from *pseudo-labels*, which are labels
# made from its own predictions. This chapter shows how to make them so that the clusters neither collapse into a few
# nor are forced to have equal sizes.
#
# COTC (Li et al., 2024) follows Zheng et al. (2023) and makes the labels by *optimal transport*, which finds the
# cheapest way to distribute the texts among the clusters. In this version of the problem, the cluster sizes are
# unknowns too. We first see why two simpler rules fail, and derive the conditions that the solution must meet. We then
# find that the iteration printed in the paper does not reach that solution, and build a short solver that does. You
# need Lagrange multipliers and Newton's method, but no knowledge of optimal transport. "The paper" means Li et al.
# (2024), and we use its equation numbers.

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
corpus_name = "tweet"
seed = 0  # for the experiment on the corpus; the small examples are fixed

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %%
import numpy as np
import pandas as pd
import torch
from scipy.optimize import brentq, linear_sum_assignment, minimize
from scipy.special import expit, logsumexp, softmax

from shorttext_book.chapters import transport_plots as plots
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import use_style
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.transport import adaptive_transport

use_style()
corpus = load_corpus(corpus_name)
is_default_run = (corpus.name, seed) == ("tweet", 0)  # the prose describes this run

# %% [markdown]
# ## Two rules that fail
#
# We start with points in the plane, where we can see what happens. Each point stands for a text. The points form five
# groups, whose sizes are as unequal as those of the topics in a real corpus.

# %%
group_sizes = np.array([300, 150, 80, 50, 20])
groups = np.repeat(np.arange(5), group_sizes)
angles = 2 * np.pi * np.arange(5) / 5
centres = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
points = centres[groups] + 0.8 * np.random.default_rng(0).normal(size=(len(groups), 2))

# %% [markdown]
# The cluster head is a small network that gives each point a probability for each cluster. *Self-training* repeats a
# round of two steps. First a rule turns the head's probabilities into one label for each point. Then the head is
# trained to give those labels to noisy copies of the points. The noise plays the part of text augmentation. It pushes
# the boundaries between clusters into the gaps between groups, because there the noise seldom carries a point across a
# boundary.

# %%
from torch import nn


def self_train(features, n_clusters, rule, initial=None, rounds=25, width=32, noise=1.0):
    """The labels of every round. The head first learns the labels `initial`, if given."""
    x = torch.as_tensor(features, dtype=torch.float32)
    layers = nn.Linear(x.shape[1], width), nn.ReLU(), nn.Linear(width, n_clusters)
    head = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(head.parameters(), lr=0.01)

    def fit(labels, steps):
        labels = torch.as_tensor(labels).long()
        for _ in range(steps):
            batch = torch.randint(len(x), (128,))
            logits = head(x[batch] + noise * torch.randn_like(x[batch]))
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, labels[batch]).backward()
            optimiser.step()

    if initial is not None:
        fit(initial, steps=50)
    history = []
    for _ in range(rounds):
        history.append(rule(head(x).detach().double().softmax(dim=1).numpy()))
        fit(history[-1], steps=10)
    return history


# %% [markdown]
# Write $P$ for the $N \times K$ matrix of predictions, in which $P_{ij}$ is the head's probability that text $i$ is in
# cluster $j$. The simplest rule is **argmax**, which gives each text its likeliest cluster. A common alternative, from
# Asano et al. (2020), is **equal sizes**, which finds the likeliest labelling that puts $N / K$ texts in every
# cluster. As a preview, we also run the **adaptive** rule that this chapter builds.


# %%
def argmax_rule(P):
    return P.argmax(axis=1)


def equal_sizes_rule(P):
    seats = np.arange(len(P)) % P.shape[1]  # a seat for each text, N / K in each cluster
    return seats[linear_sum_assignment(-np.log(P[:, seats]))[1]]


def adaptive_rule(P, epsilon2=0.1):
    return adaptive_transport(P, epsilon1=0.1, epsilon2=epsilon2).plan.argmax(axis=1)


rules = {"Argmax": argmax_rule, "Equal sizes": equal_sizes_rule, "Adaptive": adaptive_rule}
histories = {}
for name, rule in rules.items():
    torch.manual_seed(0)
    histories[name] = self_train(points, 5, rule)

sizes = {name: np.bincount(history[-1], minlength=5) for name, history in histories.items()}
assert sizes["Argmax"].min() == 0  # a cluster has become empty
assert (sizes["Equal sizes"] == 120).all()
assert sizes["Adaptive"].min() > 0 and sizes["Adaptive"].max() > 200

# %% tags=["hide-input"]
plots.self_training(points, groups, histories)
show_figure(
    "Self-training under three rules. The upper panels show the final labels, and the lower panels show the "
    "cluster sizes in each round. The argmax rule loses clusters, and the equal-sizes rule splits the largest "
    "group.",
    "Four scatter plots of five groups of points, coloured by true group and by each rule's labels, above "
    "four stacked area charts of cluster sizes.",
)
say(
    " ".join(
        f"The rule *{name.lower()}* ends with {len(set(history[-1]))} clusters and an accuracy of "
        f"{clustering_accuracy(groups, history[-1]):.0%}."
        for name, history in histories.items()
    )
)

# %% [markdown]
# **The argmax rule collapses.** Nothing in the loop asks for more than one cluster. A head that gives every text the
# same label has zero loss under any noise, so this collapsed state is a global minimum of the loss. Training also tends
# to move towards collapse: a cluster with few members gets few training examples, so its probability falls and it wins
# even fewer members. Once a cluster is empty, training only lowers its probability further.
#
# **The equal-sizes rule gives wrong labels.** No cluster can vanish, but the largest group has half of the points, and
# each cluster is allowed only a fifth. That group must be split into pieces, and the small groups must be merged. The
# head is then trained on those wrong labels as if they were true.
#
# We want a rule in between, whose cluster sizes follow the data but cannot fall to zero. The adaptive rule, in the
# figure's last column, is such a rule. It does not always find every group, but it can keep a large group whole without
# losing the other clusters.
#
# ## The transport problem
#
# Think of each text as a heap of mass $1/N$ that has to be shipped to the clusters. A **transport plan** $r$ is an
# $N \times K$ matrix in which $r_{ij} \ge 0$ is the mass that text $i$ sends to cluster $j$. Each unit of that mass
# costs $C_{ij} = -\log P_{ij}$, so it is cheap to send a text to a cluster that the head finds likely. The total mass
# $b_j$ that arrives at cluster $j$ is the cluster's **share** of the corpus. We look for the transport plan and the
# shares that solve
#
# $$
# \begin{aligned}
# \min_{r,\, b} \;\; & \underbrace{\sum_{ij} r_{ij} C_{ij}}_{\text{transport cost}} + \epsilon_1 \underbrace{\sum_{ij} r_{ij} (\log r_{ij} - 1)}_{\text{negative entropy}} \\
# & + \epsilon_2 \underbrace{\sum_j \big[ -\log b_j - \log (1 - b_j) \big]}_{\text{the barrier } U(b)}
# \end{aligned} \tag{23}
# $$
#
# subject to
#
# $$
# \sum_j r_{ij} = \frac{1}{N}, \qquad \sum_i r_{ij} = b_j, \qquad \sum_j b_j = 1 .
# $$
#
# The first constraint says that each text ships all of its mass, the second that each cluster receives its share, and
# the third that the shares add up to the whole corpus. The pseudo-label $q_i$ of text $i$ then marks the cluster to
# which the text sends the most mass, $\arg\max_j r_{ij}$. The three terms of the objective have different jobs.
#
# - The first term makes the labels follow the head's predictions. On its own it would give the argmax rule.
# - The second is the negative entropy of the transport plan, up to a constant. It is lower when each text spreads its
#   mass over several clusters, and it makes the problem smooth and its solution unique. Its weight is $\epsilon_1 > 0$.
# - The third, $U(b)$, is called a *barrier* because it is infinite when a share reaches 0 or 1. It is smallest when
#   all shares are equal, so raising its weight $\epsilon_2 > 0$ takes us from the argmax rule towards the equal-sizes
#   rule.
#
# The objective is strictly convex and the constraints are linear, so there is exactly one minimum. We can find it by
# the method of Lagrange multipliers.
#
# > In this chapter, as in the paper's appendix, $b$ stands for the cluster shares, and $f$, $g$ and $h$ for Lagrange
# > multipliers. They are not the embeddings, heads and representations of chapter 2.
#
# ## The Lagrangian
#
# We give each constraint a multiplier: $f_i$ for the sum of row $i$ of the transport plan, $g_j$ for the sum of column
# $j$, and $h$ for the sum of the shares. The *Lagrangian* is the objective minus each multiplier times the error in its
# constraint. The solution is the point at which all the derivatives of this function are zero:
#
# $$
# \begin{aligned}
# \mathcal{L} = {} & \sum_{ij} r_{ij} C_{ij} + \epsilon_1 \sum_{ij} r_{ij} (\log r_{ij} - 1) + \epsilon_2 U(b) \\
# & - \sum_i f_i \Big( \sum_j r_{ij} - \frac{1}{N} \Big) \\
# & - \sum_j g_j \Big( \sum_i r_{ij} - b_j \Big) - h \Big( \sum_j b_j - 1 \Big).
# \end{aligned} \tag{24}
# $$
#
# The bounds $r_{ij} \ge 0$ and $0 \le b_j \le 1$ need no multipliers, because the logarithms keep the minimum
# away from them.
#
# ### The transport plan, given the multipliers
#
# The derivative of $r (\log r - 1)$ is $\log r$, so
#
# $$
# \begin{aligned}
# \frac{\partial \mathcal{L}}{\partial r_{ij}} &= C_{ij} + \epsilon_1 \log r_{ij} - f_i - g_j = 0 \\
# \Longrightarrow \quad r_{ij} &= \exp \frac{f_i + g_j - C_{ij}}{\epsilon_1} .
# \end{aligned} \tag{25}
# $$
#
# Since $C_{ij} = -\log P_{ij}$, this is $e^{f_i / \epsilon_1}$ times $\exp((\log P_{ij} + g_j) / \epsilon_1)$. The
# first factor is the same throughout row $i$, and is determined by the condition that the row sums to $1/N$. Each row
# is therefore a softmax, divided by $N$:
#
# $$
# r_{ij} = \frac{Q_{ij}}{N}, \qquad
# Q_{ij} = \frac{\exp \big( (\log P_{ij} + g_j) / \epsilon_1 \big)}{\sum_k \exp \big( (\log P_{ik} + g_k) / \epsilon_1 \big)} .
# $$
#
# Each row of $Q$ sums to 1, and is a *soft assignment* of one text to the clusters. So the rule for the pseudo-labels
# amounts to this: **add an offset $g_j$ to each cluster's log-probability, and then take the argmax.** The $NK$ unknown
# entries of the transport plan have been reduced to $K$ offsets, which are called **potentials**.
#
# ### The shares, given the multipliers
#
# Write $s_j = g_j - h$. Subtracting the same $h$ from every potential leaves the softmax unchanged, so we can use
# $s_j$ as the potential in place of $g_j$. The condition on the shares is then
#
# $$
# \begin{aligned}
# \frac{\partial \mathcal{L}}{\partial b_j} &= \epsilon_2 \Big( -\frac{1}{b_j} + \frac{1}{1 - b_j} \Big) + s_j = 0 \\
# \Longrightarrow \quad s_j &= \epsilon_2 \Big( \frac{1}{b_j} - \frac{1}{1 - b_j} \Big).
# \end{aligned}
# $$
#
# A small cluster gets a potential of about $\epsilon_2 / b_j$, which grows without limit as the cluster shrinks. A
# higher potential draws more texts into the cluster, and this is how the barrier keeps a cluster from vanishing.
#
# To solve for $b_j$, multiply by $b_j (1 - b_j)$. This gives the quadratic equation
# $s_j b_j^2 - (s_j + 2 \epsilon_2) b_j + \epsilon_2 = 0$. Its left side is $\epsilon_2$ at $b_j = 0$ and $-\epsilon_2$
# at $b_j = 1$, so exactly one root lies between 0 and 1. That root gives the share as a function of the potential,
# $b_j = b(s_j)$, where
#
# $$
# b(s) = \frac{s + 2 \epsilon_2 - \sqrt{s^2 + 4 \epsilon_2^2}}{2 s} . \tag{30}
# $$
#
# This is the formula printed in the paper. It is correct, but it is $0/0$ at $s = 0$, and near that point a computer
# loses precision by subtracting nearly equal numbers. For a numerically stable form, substitute
# $b = \operatorname{sigmoid}(z) = 1 / (1 + e^{-z})$, so that $1 / b = 1 + e^{-z}$ and $1 / (1 - b) = 1 + e^{z}$. The
# condition on the shares becomes $s = \epsilon_2 (e^{-z} - e^{z}) = -2 \epsilon_2 \sinh z$. We solve it for $z$ with
# asinh, the inverse of $\sinh$, and obtain
#
# $$
# b(s) = \operatorname{sigmoid} \Big( -\operatorname{asinh} \frac{s}{2 \epsilon_2} \Big).
# $$


# %%
def printed_share(s, epsilon2):
    return (s + 2 * epsilon2 - np.sqrt(s**2 + 4 * epsilon2**2)) / (2 * s)


def share(s, epsilon2):
    return expit(-np.arcsinh(s / (2 * epsilon2)))


s = np.array([-3, -0.2, 0.05, 4])
np.testing.assert_allclose(share(s, 0.1), printed_share(s, 0.1))
assert abs(share(1e-17, 1) - 0.5) < 1e-15 and abs(printed_share(1e-17, 1) - 0.5) > 0.1

# %% tags=["hide-input"]
plots.shares(share, printed_share)
show_figure(
    r"Left: the smaller $\epsilon_2$ is, the more steeply the share falls with the potential. Right: "
    "equation 30 loses one digit each time $s$ comes ten times closer to zero, whereas the error of the "
    "sigmoid form stays at the level of rounding.",
    "Three falling S-shaped curves of share against potential, and a log-log plot of the rounding error "
    "of the two formulas.",
)

# %% [markdown]
# ## The printed iteration
#
# It remains to find the potentials at which the column sums of the transport plan equal the shares. The paper adapts
# the **Sinkhorn iteration** (Cuturi, 2013), which rescales the rows and the columns of a matrix in turn until both have
# the required sums. With $u_i = e^{f_i / \epsilon_1}$, $v_j = e^{g_j / \epsilon_1}$ and
# $W_{ij} = e^{-C_{ij} / \epsilon_1}$, equation 25 reads $r_{ij} = u_i W_{ij} v_j$, that is,
# $r = \operatorname{diag}(u) \, W \operatorname{diag}(v)$. (The paper's equation 37 prints $u^\top W v$, which is a
# single number, the sum of all the entries of $r$.)
#
# Row $i$ of $r$ then sums to $u_i (W v)_i$, and column $j$ to $v_j (W^\top u)_j$. Starting from $u = 1$, $v = 1$ and
# equal shares, the iteration enforces one condition at a time: it chooses $u$ to correct the row sums, chooses $v$ to
# correct the column sums, and recomputes the shares. The superscript counts the steps, and the division is entry by
# entry:
#
# $$
# \begin{gathered}
# u^{(t+1)} = \frac{1/N}{W v^{(t)}}, \qquad v^{(t+1)} = \frac{b^{(t)}}{W^\top u^{(t)}}, \\
# b^{(t+1)}_j = b(g_j - h).
# \end{gathered} \tag{34–36}
# $$
#
# Here $g = \epsilon_1 \log v^{(t+1)}$, and $h$ is chosen so that the shares sum to 1. The paper solves this equation,
# $\sum_j b(g_j - h) = 1$, by Newton's method (its equations 31 to 33), which repeatedly replaces the left side by its
# tangent line and solves for $h$. The paper gives no starting point or number of steps, so we take ten Newton steps
# from the previous value of $h$.


# %%
def shares_by_newton(g, h, epsilon2):
    for _ in range(10):
        s = g - h
        root = np.sqrt(s**2 + 4 * epsilon2**2)
        slope = ((2 * epsilon2 - root) / (2 * s**2) + 1 / (2 * root)).sum()  # equation 33
        h = h - (printed_share(s, epsilon2).sum() - 1) / slope
    return printed_share(g - h, epsilon2), h


# %% [markdown]
# Two things in this iteration look doubtful. First, the update of $v$ uses the old $u^{(t)}$. It thus computes a
# correction for the column sums as they were before the rows were rescaled, and applies it afterwards. The repair is to
# use the *fresh* $u^{(t+1)}$.
#
# Second, $\sum_j b(g_j - h)$ is a sum of the steep curves of the last figure, so as a function of $h$ it looks like a
# staircase. A Newton step from one of its flat parts can land arbitrarily far away. The safe way to find $h$ is to
# *bracket* it between two bounds and narrow them. Our code has a switch for each repair, so that we can tell their
# effects apart.


# %%
def shares_by_bracketing(g, h, epsilon2):
    # Every share is under 1/K at the lower bound, and over 1/2 at the upper bound.
    bounds = g.min() - len(g) * epsilon2, g.max() + epsilon2
    h = brentq(lambda h: share(g - h, epsilon2).sum() - 1, *bounds, xtol=1e-15)
    return share(g - h, epsilon2), h


@np.errstate(all="ignore")  # some variants overflow, and we want to see that
def alternate(P, epsilon1, epsilon2, *, fresh_u, find_shares, steps=200):
    """The final matrix r, and the error in its row and column sums after each step."""
    (N, K), W = P.shape, P ** (1 / epsilon1)
    u, v, b, h, errors = np.ones(N), np.ones(K), np.full(K, 1 / K), 0.0, []
    for _ in range(steps):
        old_u, u = u, (1 / N) / (W @ v)
        v = b / (W.T @ (u if fresh_u else old_u))
        b, h = find_shares(epsilon1 * np.log(v), h, epsilon2)
        r = u[:, None] * W * v
        errors.append(abs(r.sum(axis=1) - 1 / N).sum() + abs(r.sum(axis=0) - b).sum())
    return r, np.array(errors)


# %% [markdown]
# Our test problem is an easy one. We take the five groups of points, and the predictions of a head that knows where
# their centres are but is not very confident. The paper gives no values for the weights $\epsilon_1$ and $\epsilon_2$.
# Zheng et al. (2023) use $\epsilon_1 = 0.1$, and choose $\epsilon_2$ between 0.1, for corpora with classes of equal
# size, and 0.001, for the most unequal ones. We measure a run's error by how far the row and column sums of $r$ are
# from their required values.

# %%
P = softmax(-((points[:, None] - centres) ** 2).sum(axis=2) / 16, axis=1)

variants = {
    "as printed": {"fresh_u": False, "find_shares": shares_by_newton},
    "fresh u": {"fresh_u": True, "find_shares": shares_by_newton},
    "fresh u, bracketed h": {"fresh_u": True, "find_shares": shares_by_bracketing},
}
runs = {
    (name, epsilon2): alternate(P, 0.1, epsilon2, **options)
    for name, options in variants.items()
    for epsilon2 in [1, 0.1, 0.01, 0.001]
}

# %% tags=["hide-input"]
plots.iterations({key: errors for key, (_, errors) in runs.items()})
show_figure(
    "The error of the printed iteration and of two repairs. The error of a working solver falls to the bottom "
    "of the panel. A solid band is an error that oscillates at every step, and NaN (*not a number*) marks a "
    "run that broke down. Where the two repairs agree, the blue line lies inside the orange one.",
    "Four panels of error against step, for epsilon 2 from 1 down to 0.001. The repaired iterations "
    "converge only in the first two.",
)


def converged(name):
    return [epsilon2 for epsilon2 in [1, 0.1, 0.01, 0.001] if runs[name, epsilon2][1][-1] < 1e-8]


assert converged("as printed") == []
assert converged("fresh u") == converged("fresh u, bracketed h") == [1, 0.1]
assert np.isnan(runs["fresh u", 0.001][1][-1])

# %% [markdown]
# - **As printed**, the iteration does not meet its constraints at any of the four values of $\epsilon_2$.
# - With a **fresh $u$**, that is, with $u^{(t+1)}$ in the update of $v$, it converges in the two left panels, so the
#   old $u$ is most likely a misprint. In the last panel the Newton steps for $h$ diverge.
# - With a **bracketed $h$** as well, every single update is exact, but the iteration still does not converge in the
#   two right panels. These are the values of $\epsilon_2$ that corpora with unequal classes need.
#
# ### Why the corrected iteration still fails
#
# By the *corrected iteration* we mean the one with both repairs. Let $c_j = \frac{1}{N} \sum_i Q_{ij}$ be the mass that
# cluster $j$ receives at the current potentials, that is, the sum of column $j$. Since $c_j = v_j (W^\top u)_j$, the
# update $v_j \leftarrow b_j / (W^\top u)_j$ can be written as $v_j \leftarrow v_j \, b_j / c_j$. Taking logarithms and
# multiplying by $\epsilon_1$ gives
#
# $$
# g_j \leftarrow g_j + \epsilon_1 \big( \log b(g_j - h) - \log c_j \big).
# $$
#
# The potential rises if the cluster receives less than its share, which is sensible. But the share depends on the
# potential too. Suppose that $g_j$ is above its value at the solution by a small amount $\delta$. Suppose also that $h$
# does not change, and that the clusters are so well separated that $c_j$ hardly changes either. For a small cluster
# $b(s) \approx \epsilon_2 / s$, so raising $s$ by $\delta$ changes $\log b$ by about
# $-\delta / s \approx -\delta \, b_j / \epsilon_2$. The update adds $\epsilon_1$ times this change to $g_j$, so after
# one step the error in $g_j$ has become
#
# $$
# \delta \leftarrow \Big( 1 - \frac{\epsilon_1 b_j}{\epsilon_2} \Big) \, \delta .
# $$
#
# When $\epsilon_2 < \epsilon_1 b_j / 2$, the factor in parentheses is below $-1$, so each step overshoots by more than
# the error that it was meant to correct. This is only a rough estimate, but the argument can be made exact. Near the
# solution, each step multiplies the vector of errors by the update's *Jacobian*, its matrix of derivatives. The
# iteration is unstable if that matrix has an eigenvalue below $-1$. The next cell estimates the Jacobian by finite
# differences, at the solution that the package's solver finds.


# %%
def assignments(g, P, epsilon1):
    """The soft assignments Q at the potentials g."""
    return softmax((np.log(P) + g) / epsilon1, axis=1)


def lowest_eigenvalue(P, epsilon1, epsilon2):
    def update(g):
        b, _ = shares_by_bracketing(g, None, epsilon2)
        return g + epsilon1 * np.log(b / assignments(g, P, epsilon1).mean(axis=0))

    g = adaptive_transport(P, epsilon1, epsilon2).potentials
    nudges = 1e-7 * np.eye(len(g))
    jacobian = [(update(g + nudge) - update(g - nudge)) / 2e-7 for nudge in nudges]
    return np.linalg.eigvals(jacobian).real.min()


grid, corrected = np.geomspace(1e-3, 1, 19), variants["fresh u, bracketed h"]
eigenvalues = np.array([lowest_eigenvalue(P, 0.1, epsilon2) for epsilon2 in grid])
settled = np.array([alternate(P, 0.1, e, **corrected)[1][-1] < 1e-6 for e in grid])
assert (settled == (eigenvalues > -1)).all()

# %% tags=["hide-input"]
plots.stability(grid, eigenvalues, settled, estimate=1 - 0.1 * group_sizes.max() / len(points) / grid)
show_figure(
    "The lowest eigenvalue of the corrected iteration's Jacobian at the solution. In the shaded region it is "
    "below $-1$. The dashed line is our rough estimate of the factor, for the largest group.",
    "Eigenvalue against epsilon 2. Crosses for failed runs lie below minus one, and dots for converged "
    "runs above it.",
)

# %% [markdown]
# The iteration fails exactly where the eigenvalue is in the shaded region. The rough estimate has the right shape, but
# at small $\epsilon_2$ it is too pessimistic, because $h$ and $c_j$ do change a little. More steps or more digits would
# not help, because the iteration moves away from the solution however close to it we start. The value of $\epsilon_2$
# below which the iteration fails depends on the share of the largest cluster, and so on the corpus.
#
# ## The dual, and Newton's method
#
# The iteration fails because each step aims the column sums at the current shares, although that same step changes the
# shares. We need a step that accounts for how both the column sums and the shares respond to the potentials, and an
# objective that tells us whether the step helped. The **dual** problem provides both. To obtain it, we minimise the
# Lagrangian over $r$ and $b$, which leaves a function of the multipliers alone. We then maximise that function.
#
# **Step 1: drop $h$.** Each row of the transport plan sums to $1/N$, so all its entries sum to 1, and so do its column
# sums. The constraint $\sum_j b_j = 1$ therefore follows from the other two, and we may set its multiplier $h$ to 0.
# Then $s_j = g_j$, and we no longer need to search for $h$ at every step.
#
# **Step 2: minimise over $r$ and $b$.** At the minimum, $C_{ij} + \epsilon_1 \log r_{ij} - f_i - g_j = 0$, so the
# terms of $\mathcal{L}$ that contain $r$ add up to $-\epsilon_1 \sum_{ij} r_{ij}$. The minimum over $b$ is at
# $b_j = b(g_j)$, and so
#
# $$
# \min_{r,\, b} \mathcal{L} = \frac{1}{N} \sum_i f_i - \epsilon_1 \sum_{ij} r_{ij} + \sum_j g_j b_j + \epsilon_2 U(b).
# $$
#
# **Step 3: maximise over $f$.** The derivative with respect to $f_i$ is $1/N - \sum_j r_{ij}$. It vanishes when
# the row has the right sum, which by equation 25 means
#
# $$
# f_i = -\epsilon_1 \log N - \epsilon_1 \log \sum_j \exp \frac{\log P_{ij} + g_j}{\epsilon_1} .
# $$
#
# Substitute this $f_i$ into the result of step 2, and use $\sum_{ij} r_{ij} = 1$. What is left is the constant
# $-\epsilon_1 (1 + \log N)$ plus the *dual objective*, which depends only on the potentials:
#
# $$
# \begin{aligned}
# D(g) = {} & -\frac{\epsilon_1}{N} \sum_i \log \sum_j \exp \frac{\log P_{ij} + g_j}{\epsilon_1} \\
# & + \sum_j g_j b_j + \epsilon_2 U(b).
# \end{aligned}
# $$
#
# In general, the maximum of a dual problem is only a lower bound on the original minimum. But our problem is convex,
# and some strictly positive $r$ meets its constraints. Under these conditions the two are equal, so the maximum of $D$,
# plus the constant, is the minimum of equation 23.


# %%
def dual(g, P, epsilon1, epsilon2):
    b, one_minus_b = share(g, epsilon2), share(-g, epsilon2)
    text_terms = -epsilon1 * logsumexp((np.log(P) + g) / epsilon1, axis=1).mean()
    return text_terms + g @ b - epsilon2 * np.log(b * one_minus_b).sum()


# %% [markdown]
# **The gradient.** The derivative of the logarithm of a sum of exponentials is a softmax, so the first term of $D$
# contributes $-c_j$. The other terms depend on $g_j$ both directly, which contributes $b_j$, and through
# $b_j = b(g_j)$. But $b_j$ was chosen to minimise these terms, so their derivative with respect to $b_j$ is zero. That
# leaves
#
# $$
# \frac{\partial D}{\partial g_j} = b_j - c_j .
# $$
#
# The gradient is the error in the column sums. It is zero at the maximum of $D$, so that maximum is the solution that
# we want.
#
# **The curvature.** Newton's method also needs the *Hessian*, the matrix of second derivatives, so we differentiate
# $c_j$ and $b_j$ once more. For $c_j$, the softmax gives
# $\partial Q_{ij} / \partial g_k = Q_{ij} ([j = k] - Q_{ik}) / \epsilon_1$, where $[j = k]$ is 1 if $j = k$ and 0
# otherwise. For $b_j$, differentiating $g_j = \epsilon_2 (1 / b_j - 1 / (1 - b_j))$ gives
# $\mathrm{d} g_j / \mathrm{d} b_j = -\epsilon_2 (b_j^{-2} + (1 - b_j)^{-2})$, whose reciprocal is
# $\mathrm{d} b_j / \mathrm{d} g_j$. So minus the Hessian of $D$ is the $K \times K$ matrix
#
# $$
# A = \underbrace{\operatorname{diag} \frac{1}{\epsilon_2 \big( b^{-2} + (1 - b)^{-2} \big)}}_{\text{how the shares respond}}
# + \underbrace{\frac{\operatorname{diag}(c) - Q^\top Q / N}{\epsilon_1}}_{\text{how the columns respond}} .
# $$
#
# The first part is a diagonal matrix with positive entries. The second is $1 / \epsilon_1$ times the average over texts
# of $\operatorname{diag}(Q_i) - Q_i Q_i^\top$, where $Q_i$ is row $i$ of $Q$, written as a column. That matrix is the
# covariance of a one-hot vector drawn with the probabilities $Q_i$, so it is positive semidefinite. Hence $A$ is
# positive definite, and $D$ is strictly concave.
#
# Newton's method takes the step $d = A^{-1} (b - c)$, which leads to the maximum of the local quadratic approximation
# of $D$. Far from the solution that approximation may be poor. We therefore halve the step until $D$ rises by at least
# a small fraction of what its slope predicts.


# %%
def newton(P, epsilon1, epsilon2):
    """The potentials at every step, and the total error in the column sums."""
    N, K = P.shape
    g = np.full(K, epsilon2 * (K - K / (K - 1)))  # the potential at which b = 1/K
    path, errors = [], []
    for _ in range(100):
        Q, b = assignments(g, P, epsilon1), share(g, epsilon2)
        c = Q.mean(axis=0)
        path.append(g)
        errors.append(abs(b - c).sum())
        if errors[-1] < 1e-10:
            return np.array(path), np.array(errors)
        of_shares = np.diag(1 / (epsilon2 * (b**-2 + (1 - b) ** -2)))
        of_columns = (np.diag(c) - Q.T @ Q / N) / epsilon1
        d = np.linalg.solve(of_shares + of_columns, b - c)
        floor = dual(g, P, epsilon1, epsilon2) - 1e-12  # with room for rounding
        while dual(g + d, P, epsilon1, epsilon2) < floor + 1e-4 * (b - c) @ d:
            d = d / 2
        g = g + d
    raise RuntimeError("Newton's method did not converge.")


EPSILON2 = [0.001, 0.01, 0.1, 1, 10]
climbs = {epsilon2: newton(P, 0.1, epsilon2) for epsilon2 in EPSILON2}

# %% tags=["hide-input"]
two_clusters = P[np.isin(groups, [0, 4])][:, [0, 4]]
path, _ = newton(two_clusters, 0.1, 0.01)
assert path[-1, 0] < 0 < path[-1, 1]
errors_of = {epsilon2: errors for epsilon2, (_, errors) in climbs.items()}
plots.newton(lambda g: dual(g, two_clusters, 0.1, 0.01), path, errors_of)
show_figure(
    "Newton's method on the dual. Left: with only the largest and the smallest group, the dual is a single "
    "smooth hill over two potentials. At its top, the small cluster has a positive potential and the large "
    r"cluster a negative one. Right: with all five clusters, the error falls quickly at every $\epsilon_2$.",
    "A contour plot with a short path to its peak, and five curves of error against Newton step that fall "
    "below 1e-10.",
)
say(
    "On the problem that the corrected iteration could not solve, Newton's method needs at most "
    f"{max(map(len, errors_of.values())) - 1} steps. Each curve ends in a steep fall, because near the maximum the "
    "number of correct digits doubles with every step."
)

# %% [markdown]
# The pseudo-labels use only the argmax of each row, so does it matter whether a solver converges? For each variant of
# the printed iteration, the table gives the percentage of its final pseudo-labels that differ from those of the
# solution found by Newton's method.


# %% tags=["hide-input"]
def wrong_labels(r, epsilon2):
    right = assignments(climbs[epsilon2][0][-1], P, 0.1).argmax(axis=1)
    return f"{np.mean(r.argmax(axis=1) != right):.1%}" if np.isfinite(r).all() else "NaN"


table = pd.Series({key: wrong_labels(r, key[1]) for key, (r, _) in runs.items()}).unstack()
table.rename(columns="ε₂ = {:g}".format)

# %% [markdown]
# Convergence can matter less than the errors in the row and column sums suggest. Scaling a row does not change its
# argmax, and a text deep inside a cluster stays there while the potentials oscillate. An iteration can therefore miss
# its constraints badly and still give mostly the right labels. But the labels near the boundaries between clusters then
# depend on the step at which the iteration stops, and a run that ends in NaN gives no labels at all. These findings
# concern the equations as printed, and the authors' program may differ from those equations.
#
# ## Checks
#
# The package's `adaptive_transport` maximises the same dual, with some safeguards for large problems that
# [the appendix](17_cotc_details.ipynb#the-transport-solver-at-full-size) describes and times. We first check that it
# agrees with the solver that we have just written.

# %%
for epsilon2, (path, _) in climbs.items():
    solution = adaptive_transport(P, epsilon1=0.1, epsilon2=epsilon2)
    Q, b = assignments(path[-1], P, 0.1), share(path[-1], epsilon2)
    np.testing.assert_allclose(solution.plan, Q / len(P), atol=1e-9)
    np.testing.assert_allclose(solution.class_marginal, b, atol=1e-8)

# %% [markdown]
# Both solvers rely on our derivation, so we also want two independent checks. The first is SciPy's SLSQP, a general
# optimiser for problems with constraints. We ask it to minimise equation 23 directly (the *primal* problem, as opposed
# to the dual), on an example that is small enough for it. We then compare both the transport plan and the minimum value
# with ours.


# %%
def primal(plan, P, epsilon1, epsilon2):
    b = plan.sum(axis=0)
    cost, entropy = -(plan * np.log(P)).sum(), -(plan * (np.log(plan) - 1)).sum()
    return cost - epsilon1 * entropy - epsilon2 * np.log(b * (1 - b)).sum()


def against_slsqp(P, epsilon1, epsilon2):
    N = len(P)

    def row_errors(flat):
        return flat.reshape(P.shape).sum(axis=1) - 1 / N

    reference = minimize(
        lambda flat: primal(flat.reshape(P.shape), P, epsilon1, epsilon2),
        np.full(P.size, 1 / P.size),
        method="SLSQP",
        jac="3-point",
        bounds=[(1e-12, 1 / N)] * P.size,
        constraints={"type": "eq", "fun": row_errors},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    ours = adaptive_transport(P, epsilon1, epsilon2)
    top = dual(ours.potentials, P, epsilon1, epsilon2) - epsilon1 * (1 + np.log(N))
    return {
        "SLSQP: transport plan": abs(ours.plan.ravel() - reference.x).max(),
        "SLSQP: minimum": abs(top - reference.fun),
    }


# %% [markdown]
# The second check is the Python Optimal Transport library, POT (Flamary et al., 2021), whose Sinkhorn solver requires
# *fixed* shares. If we fix them at the shares that our solver found, POT must return the same transport plan as our
# solver.

# %%
# Colab comes without POT. Elsewhere, the package's `notebooks` extra installs it.
if "google.colab" in sys.modules and not importlib.util.find_spec("ot"):
    import subprocess

    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "POT"], check=True)
import ot


def sinkhorn(P, shares, epsilon1):
    masses, costs = np.full(len(P), 1 / len(P)), -np.log(P)
    return ot.sinkhorn(masses, shares, costs, epsilon1, stopThr=1e-11, numItermax=10**4)


def against_pot(P, epsilon1, epsilon2):
    ours = adaptive_transport(P, epsilon1, epsilon2, tolerance=1e-12)
    reference = sinkhorn(P, ours.class_marginal, epsilon1)
    return {"POT: transport plan": abs(ours.plan - reference).max()}


differences = pd.DataFrame()
for e in EPSILON2:
    found = against_slsqp(P[::100, :3], 0.5, e) | against_pot(P, 0.1, e)
    differences[f"ε₂ = {e:g}"] = pd.Series(found)
assert (differences.max(axis=1) < [1e-5, 1e-8, 1e-9]).all()
differences.T.map("{:.0e}".format)

# %% [markdown]
# The table gives the largest absolute differences from our solution. SLSQP stops when the objective stops changing, and
# near a minimum the objective changes with the square of the distance from that minimum. SLSQP's transport plan
# therefore has only about half as many correct digits as its minimum value.
#
# ## What the two weights do
#
# The next figure shows the solution for the five groups, with a slider for each weight.


# %% tags=["hide-input"]
def draw_solution(axes, epsilon1, epsilon2):
    solution = adaptive_transport(P, epsilon1, epsilon2)
    Q, shares = len(P) * solution.plan, solution.class_marginal
    plots.solution(axes, P, Q, shares, groups)
    return (
        f"The shares range from {shares.min():.2f} to {shares.max():.2f}. On average a point sends "
        f"{Q.max(axis=1).mean():.0%} of its mass to its first choice, and "
        f"{np.mean(Q.argmax(axis=1) == groups):.0%} of the pseudo-labels are right."
    )


show_sliders(
    draw_solution,
    {"ε₁": [0.01, 0.03, 0.1, 0.3, 1], "ε₂": EPSILON2},
    r"The soft assignments $Q$, which are $N$ times the transport plan, and the cluster sizes. As you raise "
    r"$\epsilon_2$, mass leaves the first cluster until the shares are equal. As you raise $\epsilon_1$, each "
    "point spreads its mass over more clusters.",
    [
        "Heat map of the soft assignments, with a row for each point and a column for each of five clusters.",
        "Bars of each cluster's share and of its fraction of the pseudo-labels, against the true size of its group.",
    ],
    start=(0.1, 0.01),
)

# %% [markdown]
# **$\epsilon_2$ sets how equal the clusters are.** As it tends to zero, the shares follow the head's predictions. As it
# grows they become equal, and the solution becomes that of the ordinary Sinkhorn iteration with equal shares. In this
# example the head is nearly right, so a weak barrier is best. In self-training the head is wrong at first, and a
# barrier that is too weak lets the clusters collapse.
#
# **$\epsilon_1$ sets how soft the assignments are.** It is the temperature of the softmax that defines $Q$. The
# softness matters even though we keep only the argmax, because the barrier acts on a cluster's *mass*, and not on its
# number of pseudo-labels. If the assignments are soft, a cluster can collect its mass in small amounts from many texts
# without being the first choice of any. For example, at $\epsilon_1 = 1$ and $\epsilon_2 = 0.1$ no share is above 0.3,
# although the largest group has half of the points. Even so, over 90% of the pseudo-labels are still right. The next
# cell checks both limits of $\epsilon_2$ and this example.

# %%
weak, strong = adaptive_transport(P, 0.1, 1e-6), adaptive_transport(P, 0.1, 1e3)
assert abs(weak.plan - assignments(0, P, 0.1) / len(P)).sum() < 1e-3
assert abs(strong.plan - sinkhorn(P, np.full(5, 1 / 5), 0.1)).sum() < 1e-3

soft = adaptive_transport(P, 1, 0.1)
assert soft.class_marginal.max() < 0.3 and np.mean(soft.plan.argmax(axis=1) == groups) > 0.9

# %% [markdown]
# ## On a real corpus
#
# We now run the self-training loop of the first section on sentence embeddings. We start once from an untrained head,
# and once from a head that has first learned the clusters found by K-Means. The true classes are used only for the
# number of clusters and for the score.

# %%
from functools import partial

from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from shorttext_core.text.encoders import embed

rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:2500]
classes = corpus.labels[rows]
features = scale(embed([corpus.texts[row] for row in rows]).astype(float))
K = len(set(classes))

k_means = KMeans(K, n_init=1, random_state=seed).fit_predict(features)
rules = {"argmax": argmax_rule}
rules |= {f"{e:g}": partial(adaptive_rule, epsilon2=e) for e in EPSILON2}
found = {}
for origin, initial in {"untrained head": None, "K-Means": k_means}.items():
    for name, rule in rules.items():
        torch.manual_seed(seed)
        history = self_train(features, K, rule, initial, rounds=12, width=128, noise=1.5)
        found[origin, name] = history[-1]
accuracy = pd.Series({key: clustering_accuracy(classes, found[key]) for key in found})
in_use = pd.Series({key: len(set(found[key])) for key in found})

if is_default_run:
    gain = accuracy.unstack()["0.001"] - accuracy.unstack()["argmax"]
    assert gain["untrained head"] > gain["K-Means"] and gain["K-Means"] < 0.05
    assert in_use["untrained head", "argmax"] < in_use["untrained head", "0.001"] < K

# %% tags=["hide-input"]
plots.on_a_corpus(in_use, accuracy, found, classes)
show_figure(
    "Self-training on sentence embeddings. The upper panels show the number of non-empty clusters and the "
    "accuracy, for the argmax rule and then for ever stronger barriers. The lower panel compares the cluster "
    "sizes under three rules with the true class sizes (the thick line).",
    "Line plots of clusters in use and of accuracy against the rule, from an untrained head and from "
    "K-Means, and a plot of cluster sizes in falling order.",
)

true_sizes = np.unique(classes, return_counts=True)[1]
conclude(
    corpus,
    f"These {len(rows):,} texts of `{corpus.name}` fall into {K} classes of {true_sizes.min()} to "
    f"{true_sizes.max()} texts. From the untrained head, argmax keeps {in_use['untrained head', 'argmax']} "
    f"clusters and $\\epsilon_2 = 0.001$ keeps {in_use['untrained head', '0.001']}. From K-Means, whose own "
    f"accuracy is {clustering_accuracy(classes, k_means):.0%}, argmax reaches "
    f"{accuracy['K-Means', 'argmax']:.0%}, $\\epsilon_2 = 0.001$ reaches {accuracy['K-Means', '0.001']:.0%}, and "
    f"the nearly equal sizes of $\\epsilon_2 = 10$ reach {accuracy['K-Means', '10']:.0%}. This is one seed, so "
    "differences of a point or two mean little.",
)

# %% [markdown]
# We can draw three lessons from this run.
#
# - The barrier matters most when the initialisation is poor. From a good partition, the argmax rule loses clusters
#   only slowly, and it can do as well as any barrier.
# - The barrier keeps every *share* above zero, but a share can be smaller than the mass $1/N$ of one text. At a small
#   $\epsilon_2$, a cluster may therefore still receive no pseudo-label.
# - The best $\epsilon_2$ depends on how unequal the true classes are, which a user does not know.
#   [An appendix](15_cotc_settings.ipynb#how-hard-to-push-towards-equal-sizes) discusses how to choose it.
#
# ## Summary
#
# - Pseudo-labels made by argmax can collapse, and a rule of equal sizes splits large classes. Adaptive transport
#   learns the sizes, with a logarithmic barrier that keeps them above zero.
# - Its solution adds one potential $g_j$ to each cluster's log-probability. The weight $\epsilon_1$ is the temperature
#   of the soft assignments, and $\epsilon_2$ is the strength of the pull towards equal sizes.
# - The printed iteration uses an outdated $u$. Even when that is corrected, the iteration is unstable if $\epsilon_2$
#   is small compared with $\epsilon_1$ times the largest share.
# - The dual is a smooth and strictly concave function of $K$ variables. Newton's method maximises it in a few steps,
#   and the result agrees with SLSQP and POT.
#
# [Chapter 4](04_gmvae_bound.ipynb) turns to the TF-IDF module.
#
# ## History and further reading
#
# Sinkhorn and Knopp (1967) showed under which conditions scaling the rows and columns of a matrix in turn makes them
# all sum to 1. Cuturi (2013) saw that the same iteration solves optimal transport with an entropy term, and does so
# quickly enough for machine learning. Peyré and Cuturi (2019) is the textbook, and its chapter 4 covers the dual
# problem.
#
# DeepCluster (Caron et al., 2018) self-trained a network on K-Means labels, and had to refill empty clusters. Asano et
# al. (2020) prevented collapse by posing the labelling as transport to clusters of equal size, and SwAV (Caron et
# al., 2020) did the same within each batch. RSTC (Zheng et al., 2023) introduced the learned shares, for the unequal
# classes of short-text corpora. The general theory of replacing fixed row or column sums by a penalty is called
# *unbalanced* transport (Chizat et al., 2018).
#
# ## Exercises
#
# **1.** The head rejects one cluster: for every text, that cluster's log-probability is 10 below that of the best
# cluster. With $\epsilon_2 = 0.001$, $N = 2{,}000$ and a small $\epsilon_1$, about how many texts' worth of mass does
# the rejected cluster get?
#
# <details><summary>Solution</summary>
#
# For the cluster to receive any mass, its potential must nearly make up the difference of 10. The other clusters are
# much larger, so their potentials are close to zero, and $g_j \approx 10$. Then
# $b_j \approx \epsilon_2 / g_j = 10^{-4}$, and $N b_j \approx 0.2$, which is a fifth of one text. The cluster keeps a
# positive share but gets no pseudo-label.
#
# </details>
#
# **2.** As training goes on, the head grows more confident. Show that multiplying all of its logits by $\alpha > 1$
# has the same effect on the transport plan as dividing both $\epsilon_1$ and $\epsilon_2$ by $\alpha$.
#
# <details><summary>Solution</summary>
#
# The costs become $\alpha C_{ij} + k_i$, where $k_i$ comes from normalising row $i$. Each row of the transport plan
# has a fixed sum, so the $k_i$ only add a constant to the objective. Dividing the rest by $\alpha$ does not move the
# minimum, and gives equation 23 with $\epsilon_1 / \alpha$ and $\epsilon_2 / \alpha$. So a fixed $\epsilon_2$ has less
# and less effect as the head becomes more confident.
#
# </details>
#
# **3.** Show that as $\epsilon_2 \to \infty$ the shares become equal.
#
# <details><summary>Solution</summary>
#
# The function $U$ is strictly convex and does not change when the shares are permuted, so among shares that sum to 1
# its only minimum is at $b_j = 1/K$. Call that minimum $U^*$. Over all feasible $r$, the first two terms of the
# objective vary by at most some constant $M$. The solution is at least as good as any $r$ with equal shares, so
# $\epsilon_2 (U(b) - U^*) \le M$. Hence $U(b) \to U^*$, and $b_j \to 1/K$.
#
# </details>
#
# **4.** Damp the corrected iteration, so that it takes only a fraction $0 < \eta < 1$ of each step:
# $g_j \leftarrow g_j + \eta \, \epsilon_1 (\log b_j - \log c_j)$. By our rough estimate of the overshoot, which $\eta$
# is stable for $\epsilon_1 = 0.1$, $\epsilon_2 = 0.001$ and a largest share of 0.5? How quickly does a cluster with a
# share of 0.001 then converge?
#
# <details><summary>Solution</summary>
#
# Each step multiplies the error by $1 - \eta \, \epsilon_1 b_j / \epsilon_2$. For the largest cluster this factor is
# $1 - 50 \eta$, which stays above $-1$ if $\eta < 0.04$. For the small cluster it is $1 - 0.1 \eta > 0.996$, so that
# cluster's error takes hundreds of steps to fall by a factor of ten. No single step size suits both clusters, whereas
# the matrix $A$ of Newton's method gives each direction a step size of its own.
#
# </details>
#
# **5.** Rerun the chapter with `corpus_name = "stackoverflow"`, whose classes all have the same size. Before you do,
# predict how the accuracy panel changes.
#
# <details><summary>Solution</summary>
#
# The true classes now have nearly equal sizes (only nearly, because we take a random sample). A large $\epsilon_2$
# therefore supplies correct information and does not split any class, so expect the fall on the right of the panel to
# vanish. The gain over argmax should be largest for the untrained head, which suffers most from collapse.
#
# </details>
