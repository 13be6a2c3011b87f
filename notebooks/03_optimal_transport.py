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
# In [chapter 2](02_derivation.ipynb) the encoder's cluster head learned from *pseudo-labels*: labels made from
# its own predictions. How do we make them so that the clusters neither collapse into a few nor are forced to
# have equal sizes?
#
# COTC's answer, which it takes from Zheng et al. (2023), is an optimal transport problem in which the cluster
# sizes are unknowns too. We will see why the two obvious rules fail, derive the conditions that the solution
# meets, watch the iteration printed in the paper fail to reach it, and build a short solver that does. You need
# Lagrange multipliers and Newton's method, and no knowledge of optimal transport. Equation numbers are those of
# Li et al. (2024).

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.optimize import brentq, linear_sum_assignment, minimize
from scipy.special import expit, logsumexp, softmax

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PALETTE, RED, use_style
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.transport import adaptive_transport

use_style()
corpus = load_corpus(corpus_name)
is_default_run = (corpus.name, seed) == ("tweet", 0)  # the run that the prose describes, and cells check

# %% [markdown]
# ## Two rules that fail
#
# We start with points in the plane, where we can see what happens: five groups whose sizes differ as much as
# the topics of a real corpus do.

# %%
group_sizes = np.array([300, 150, 80, 50, 20])
groups = np.repeat(np.arange(5), group_sizes)
angles = 2 * np.pi * np.arange(5) / 5
centres = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
points = centres[groups] + 0.8 * np.random.default_rng(0).normal(size=(len(groups), 2))

# %% [markdown]
# *Self-training* repeats two steps. A rule turns the head's predicted probabilities into one label for each
# point; then the head is trained to give those labels to noisy copies of the points. The noise plays the part of
# text augmentation. It pushes the boundaries between clusters into the gaps between groups, where noise seldom
# carries a point across.


# %%
def self_train(features, n_clusters, rule, *, start=None, rounds=25, width=32, noise=1.0, seed=0):
    """The labels of every round. Without `start`, the first labels come from the untrained head."""
    torch.manual_seed(seed)
    x = torch.as_tensor(features, dtype=torch.float32)
    head = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], width), torch.nn.ReLU(), torch.nn.Linear(width, n_clusters)
    )
    optimiser = torch.optim.Adam(head.parameters(), lr=0.01)

    def fit(labels, steps):
        for _ in range(steps):
            batch = torch.randint(len(x), (128,))
            logits = head(x[batch] + noise * torch.randn_like(x[batch]))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, torch.as_tensor(labels).long()[batch]).backward()
            optimiser.step()

    if start is not None:
        fit(start, steps=50)
    history = []
    for _ in range(rounds):
        history.append(rule(head(x).detach().double().softmax(dim=1).numpy()))
        fit(history[-1], steps=10)
    return history


# %% [markdown]
# Write $P$ for the $N \times K$ matrix of predictions: $P_{ij}$ is the probability that the head gives to text
# $i$ being in cluster $j$. The first rule anyone tries is **argmax**: give each text its likeliest cluster. The
# usual repair, from Asano et al. (2020), is **equal sizes**: find the likeliest labelling that puts $N / K$
# texts in every cluster. For a preview we also run the **adaptive** rule that this chapter builds.


# %%
def argmax_rule(P):
    return P.argmax(axis=1)


def equal_sizes_rule(P):
    seats = np.arange(len(P)) % P.shape[1]  # N seats, shared equally among the clusters
    return seats[linear_sum_assignment(-np.log(P[:, seats]))[1]]


def adaptive_rule(epsilon2):
    return lambda P: adaptive_transport(P, epsilon1=0.1, epsilon2=epsilon2).plan.argmax(axis=1)


rules = {"Argmax": argmax_rule, "Equal sizes": equal_sizes_rule, "Adaptive": adaptive_rule(0.1)}
histories = {name: self_train(points, 5, rule) for name, rule in rules.items()}

sizes = {name: np.bincount(history[-1], minlength=5) for name, history in histories.items()}
assert sizes["Argmax"].min() == 0  # a cluster has died
assert (sizes["Equal sizes"] == 120).all()
assert sizes["Adaptive"].min() > 0 and sizes["Adaptive"].max() > 200

# %% tags=["hide-input"]
colours = np.array(PALETTE[:5])
figure, axes = plt.subplots(2, 4, figsize=(8.8, 4.5), sharey="row", height_ratios=[3, 2])
panels = {"True groups": [groups] * len(histories["Argmax"])} | histories
for (name, history), (above, below) in zip(panels.items(), axes.T, strict=True):
    overlap = np.histogram2d(history[-1], groups, bins=np.arange(6))[0]
    matched = linear_sum_assignment(overlap, maximize=True)[1]  # give each cluster its group's colour
    history = matched[np.array(history)]
    above.scatter(*points.T, c=colours[history[-1]], s=5, linewidths=0)
    above.set(title=name, xlabel="first coordinate", aspect="equal")
    counts = np.array([np.bincount(labels, minlength=5) for labels in history])
    below.stackplot(np.arange(1, len(history) + 1), counts.T, colors=colours, linewidth=0)
    below.set(xlabel="round", xlim=(1, len(history)), ylim=(0, len(points)))
axes[0, 0].set_ylabel("second coordinate")
axes[1, 0].set_ylabel("points in each cluster")
show_figure(
    "Self-training under three rules: the last labels above, and the sizes of the clusters round by round "
    "below. Argmax loses clusters, and equal sizes cut up the largest group.",
    "Four scatter plots of five groups of points, coloured by true group and by each rule's labels, above "
    "four stacked area charts of cluster sizes.",
)
say(
    " ".join(
        f"*{name}* ends with {len(set(history[-1]))} clusters and an accuracy of "
        f"{clustering_accuracy(groups, history[-1]):.0%}."
        for name, history in histories.items()
    )
)

# %% [markdown]
# **Argmax collapses.** Nothing in the loop asks for more than one cluster. A head that gives every text the same
# label has zero loss under any noise, so collapse is a global minimum, and there is a road to it: a cluster
# with few members gets few training examples, so its probability falls and it wins fewer members still. Once it
# is empty, cross-entropy only pushes it further down.
#
# **Equal sizes mislead.** No cluster can vanish, but the largest group holds half of the points and a cluster
# may hold only a fifth. That group must be cut into pieces, and the small groups must be lumped together. The
# head is then trained on those errors as if they were true.
#
# We want something in between: sizes that follow the data, with a barrier against zero. The last column shows
# such a rule. It need not find every group, but it can keep a large one whole without letting the rest die out.
#
# ## The transport problem
#
# Think of each text as a heap of mass $1/N$ that has to be shipped to the clusters. A **plan** $r$ is an
# $N \times K$ matrix in which $r_{ij} \ge 0$ is the mass that text $i$ sends to cluster $j$. Shipping costs
# $C_{ij} = -\log P_{ij}$ for each unit of mass, which is cheap where the head is confident. The mass that
# arrives at cluster $j$ is its share of the corpus, $b_j$. We solve
#
# $$
# \begin{aligned}
# \min_{r,\, b} \;\; & \underbrace{\sum_{ij} r_{ij} C_{ij}}_{\text{follow the head}} + \epsilon_1 \underbrace{\sum_{ij} r_{ij} (\log r_{ij} - 1)}_{\text{stay soft}} \\
# & + \epsilon_2 \underbrace{\sum_j \big[ -\log b_j - \log (1 - b_j) \big]}_{U(b):\ \text{keep every cluster alive}}
# \end{aligned} \tag{23}
# $$
#
# subject to
#
# $$
# \sum_j r_{ij} = \frac{1}{N}, \qquad \sum_i r_{ij} = b_j, \qquad \sum_j b_j = 1 .
# $$
#
# The pseudo-label $q_i$ of text $i$ is the cluster to which it sends the most mass,
# $\arg\max_j r_{ij}$.
#
# - The first term alone would give the argmax rule.
# - The second is the plan's negative entropy, up to a constant. It makes the problem smooth and its solution
#   unique. Its weight is $\epsilon_1 > 0$.
# - The third, $U(b)$, is infinite when a share reaches 0 or 1, and smallest when all shares are equal. Its
#   weight $\epsilon_2 > 0$ slides between our two rules.
#
# The objective is strictly convex and the constraints are linear, so there is exactly one minimum, and it is the
# point at which the Lagrangian is stationary.
#
# > In this chapter the letters $b$, $f$, $g$ and $h$ mean what they mean in the paper's appendix: the cluster
# > shares and three multipliers. They are not the embeddings, heads and representations of chapter 2.
#
# ## The Lagrangian
#
# Give each constraint a multiplier: $f_i$ for row $i$, $g_j$ for column $j$, and $h$ for the total:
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
# ### The plan, given the multipliers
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
# Row $i$ must sum to $1/N$, which fixes the factor $e^{f_i / \epsilon_1}$ and leaves a
# softmax:
#
# $$
# r_{ij} = \frac{Q_{ij}}{N}, \qquad
# Q_{ij} = \frac{\exp \big( (\log P_{ij} + g_j) / \epsilon_1 \big)}{\sum_k \exp \big( (\log P_{ik} + g_k) / \epsilon_1 \big)} .
# $$
#
# So the whole method comes down to this: **add an offset $g_j$ to each cluster's log-probability, then take the
# argmax.** The $NK$ unknowns have become $K$ offsets, which are called **potentials**.
#
# ### The shares, given the multipliers
#
# Write $s_j = g_j - h$. Taking the same $h$ off every potential leaves the softmax unchanged, so $s_j$ is as good a
# potential as $g_j$. Then
#
# $$
# \begin{aligned}
# \frac{\partial \mathcal{L}}{\partial b_j} &= \epsilon_2 \Big( -\frac{1}{b_j} + \frac{1}{1 - b_j} \Big) + s_j = 0 \\
# \Longrightarrow \quad s_j &= \epsilon_2 \Big( \frac{1}{b_j} - \frac{1}{1 - b_j} \Big).
# \end{aligned}
# $$
#
# A small cluster gets a potential of about $\epsilon_2 / b_j$, which grows without limit as the cluster shrinks. That
# is the barrier we wanted.
#
# To solve for $b_j$, multiply by $b_j (1 - b_j)$. This gives the quadratic
# $s_j b_j^2 - (s_j + 2 \epsilon_2) b_j + \epsilon_2 = 0$. Its left side is $\epsilon_2$ at $b_j = 0$ and
# $-\epsilon_2$ at $b_j = 1$, so exactly one root lies between:
#
# $$
# b(s) = \frac{s + 2 \epsilon_2 - \sqrt{s^2 + 4 \epsilon_2^2}}{2 s} . \tag{30}
# $$
#
# The formula is right, but it is $0/0$ at $s = 0$ and subtracts nearly equal numbers close by. There is a better
# form. Substitute $b = \operatorname{sigmoid}(z) = 1 / (1 + e^{-z})$, so that $1 / b = 1 + e^{-z}$ and
# $1 / (1 - b) = 1 + e^{z}$. The condition becomes $s = \epsilon_2 (e^{-z} - e^{z}) = -2 \epsilon_2 \sinh z$, and so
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
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3))
s = np.linspace(-1, 1, 801)
for epsilon2 in [1, 0.1, 0.01]:
    left.plot(s, share(s, epsilon2), label=rf"$\epsilon_2 = {epsilon2}$")
left.set(xlabel="potential $s$", ylabel="share $b(s)$", title="The share that goes with a potential")
left.set_xticks([-1, -0.5, 0, 0.5, 1])
left.legend()

s = np.geomspace(1e-17, 1e-6, 200)
series = 0.5 - s / 8  # at ε₂ = 1 the next term is of order s³, far below rounding
for formula, name, colour in [(printed_share, "equation 30", RED), (share, "sigmoid form", BLUE)]:
    right.loglog(s, np.maximum(abs(formula(s, 1) - series), 1e-17), ".", ms=3, color=colour, label=name)
right.set(
    xlabel="potential $s$", ylabel="error in $b(s)$", title=r"Rounding near $s = 0$, at $\epsilon_2 = 1$"
)
right.legend(markerscale=3)
show_figure(
    r"On the left, a smaller $\epsilon_2$ makes the share steeper in the potential, which will matter "
    "soon. On the right, equation 30 loses a digit each time $s$ comes ten times closer to zero, while "
    "the sigmoid form stays at rounding error.",
    "Three falling S-shaped curves of share against potential, and a log-log plot of the rounding error "
    "of the two formulas.",
)

# %% [markdown]
# ## The printed iteration
#
# It remains to find potentials at which the plan's column sums equal the shares. The paper adapts the Sinkhorn
# iteration (Cuturi, 2013). With $u_i = e^{f_i / \epsilon_1}$, $v_j = e^{g_j / \epsilon_1}$ and
# $W_{ij} = e^{-C_{ij} / \epsilon_1}$, equation 25 reads $r_{ij} = u_i W_{ij} v_j$, that is,
# $r = \operatorname{diag}(u) \, W \operatorname{diag}(v)$. (The paper's equation 37 prints $u^\top W v$, which is a
# single number, the plan's total.) Starting from $u = 1$, $v = 1$ and equal shares, equations 34 to 36 mend one
# condition at a time. The superscript counts the steps, and division is entry by entry:
#
# $$
# \begin{gathered}
# u^{(t+1)} = \frac{1/N}{W v^{(t)}}, \qquad v^{(t+1)} = \frac{b^{(t)}}{W^\top u^{(t)}}, \\
# b^{(t+1)}_j = b(g_j - h).
# \end{gathered} \tag{34–36}
# $$
#
# Here $g = \epsilon_1 \log v^{(t+1)}$, and $h$ is the root of $\sum_j b(g_j - h) = 1$, which the paper finds by
# Newton's method (its equations 31 to 33). It gives no starting point or number of steps; we take ten steps from the
# previous root.


# %%
def shares_by_newton(g, h, epsilon2):
    for _ in range(10):
        s = g - h
        root = np.sqrt(s**2 + 4 * epsilon2**2)
        slope = ((2 * epsilon2 - root) / (2 * s**2) + 1 / (2 * root)).sum()  # equation 33
        h = h - (printed_share(s, epsilon2).sum() - 1) / slope
    return printed_share(g - h, epsilon2), h


# %% [markdown]
# Two things look suspect. The update of $v$ uses the old $u^{(t)}$, so it mends the columns of a plan that no
# longer exists. And $\sum_j b(g_j - h)$ is a staircase of the steep curves above: from a flat stretch, a Newton
# step can fly arbitrarily far. We give each a switch, so that we can tell their effects apart. The safe way to
# find $h$ is to trap it between two bounds.


# %%
def shares_by_bracketing(g, h, epsilon2):
    # At the lower bound every share is under 1/K; at the upper bound every share is over 1/2.
    bounds = g.min() - len(g) * epsilon2, g.max() + epsilon2
    h = brentq(lambda h: share(g - h, epsilon2).sum() - 1, *bounds, xtol=1e-15)
    return share(g - h, epsilon2), h


@np.errstate(all="ignore")  # some variants overflow, which is what we are here to see
def alternate(P, epsilon1, epsilon2, *, fresh_u, find_shares, steps=200):
    """The last plan, and after each step the total error in its row and column sums."""
    (N, K), W = P.shape, P ** (1 / epsilon1)
    u, v, b, h, errors = np.ones(N), np.ones(K), np.full(K, 1 / K), 0.0, []
    for _ in range(steps):
        old_u, u = u, (1 / N) / (W @ v)
        v = b / (W.T @ (u if fresh_u else old_u))
        b, h = find_shares(epsilon1 * np.log(v), h, epsilon2)
        plan = u[:, None] * W * v
        errors.append(abs(plan.sum(axis=1) - 1 / N).sum() + abs(plan.sum(axis=0) - b).sum())
    return plan, np.array(errors)


# %% [markdown]
# Our test problem is an easy one: the five groups, as seen by a hesitant head that knows where the centres are.
# The paper gives no values for the weights. Zheng et al. (2023) use $\epsilon_1 = 0.1$, with $\epsilon_2$ from
# 0.1 for corpora of equal classes down to 0.001 for the most unequal ones.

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
figure, axes = plt.subplots(1, 4, figsize=(8.8, 3.3), sharey=True)
styles = dict(zip(variants, [(RED, 1), (ORANGE, 3.5), (BLUE, 1)], strict=True))
for axis, epsilon2 in zip(axes, [1, 0.1, 0.01, 0.001], strict=True):
    for name, (colour, width) in styles.items():
        errors = runs[name, epsilon2][1]
        axis.semilogy(np.arange(1, len(errors) + 1), errors, color=colour, lw=width, label=name)
        if not np.isfinite(errors).all():
            step = np.isfinite(errors).argmin()
            height = 1e11 if name == "as printed" else 1e8  # anywhere clear of the curves
            axis.annotate(f"NaN at step {step + 1}", (step + 1, height), color=colour, weight="bold", size=9)
    axis.set(title=rf"$\epsilon_2 = {epsilon2}$", xlabel="step", ylim=(1e-17, 1e13))
axes[0].set_ylabel("error in row and column sums")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show_figure(
    "The printed iteration and two repairs. A solver's error should fall to the bottom of its panel. A "
    "solid band is an error that swings at every step, and NaN, *not a number*, marks a run that broke "
    "down. Where the two repairs agree, the blue line lies inside the orange.",
    "Four panels of error against step, for epsilon 2 from 1 down to 0.001. The repaired iterations "
    "converge only in the first two.",
)


# %%
def converged(name):
    return [epsilon2 for epsilon2 in [1, 0.1, 0.01, 0.001] if runs[name, epsilon2][1][-1] < 1e-8]


assert converged("as printed") == []
assert converged("fresh u") == converged("fresh u, bracketed h") == [1, 0.1]
assert np.isnan(runs["fresh u", 0.001][1][-1])

# %% [markdown]
# - **As printed**, the iteration meets its constraints at no value of $\epsilon_2$.
# - With a **fresh $u$** it converges in the two left panels, so the old $u$ is most likely a misprint. In the
#   last panel the Newton steps for $h$ fly off.
# - With a **bracketed $h$** too, every single update is exact, and still the two right panels never converge.
#   Those are the values of $\epsilon_2$ that unequal corpora need.
#
# ### Why the corrected iteration still fails
#
# Let $c_j = \frac{1}{N} \sum_i Q_{ij}$ be the mass that the plan sends to cluster $j$. Since
# $c_j = v_j (W^\top u)_j$, the corrected update is $v_j \leftarrow v_j \, b_j / c_j$. Taking logarithms,
#
# $$
# g_j \leftarrow g_j + \epsilon_1 \big( \log b(g_j - h) - \log c_j \big).
# $$
#
# The potential rises if the cluster has less than its share. But the share moves too. Suppose that $g_j$ is too high
# by a small amount $\delta$, that $h$ stays put, and that the clusters are so well separated that $c_j$ hardly
# responds. For a small cluster $b(s) \approx \epsilon_2 / s$, so $\log b$ changes by
# $-\delta / s \approx -\delta \, b_j / \epsilon_2$, and after one step the excess is
#
# $$
# \delta \leftarrow \Big( 1 - \frac{\epsilon_1 b_j}{\epsilon_2} \Big) \, \delta .
# $$
#
# Once $\epsilon_2 < \epsilon_1 b_j / 2$ that factor is below $-1$: each step overshoots by more than the error it
# set out to correct. The estimate is rough, but it can be made exact. Near the solution the errors are multiplied
# by the update's matrix of derivatives, its *Jacobian*, and the iteration is unstable when that matrix has an
# eigenvalue below $-1$.


# %%
def assignments(g, P, epsilon1):
    """Q, which is N times the plan."""
    return softmax((np.log(P) + g) / epsilon1, axis=1)


def lowest_eigenvalue(P, epsilon1, epsilon2):
    def update(g):
        b, _ = shares_by_bracketing(g, None, epsilon2)
        return g + epsilon1 * np.log(b / assignments(g, P, epsilon1).mean(axis=0))

    g = adaptive_transport(P, epsilon1, epsilon2).potentials
    jacobian = [(update(g + nudge) - update(g - nudge)) / 2e-7 for nudge in 1e-7 * np.eye(len(g))]
    return np.linalg.eigvals(jacobian).real.min()


grid = np.geomspace(1e-3, 1, 19)
eigenvalues = np.array([lowest_eigenvalue(P, 0.1, epsilon2) for epsilon2 in grid])
last_errors = np.array([alternate(P, 0.1, e, **variants["fresh u, bracketed h"])[1][-1] for e in grid])
settled = last_errors < 1e-6
assert (settled == (eigenvalues > -1)).all()

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 3.2))
axis.axhspan(-100, -1, color=RED, alpha=0.08, lw=0)
axis.plot(grid, 1 - 0.1 * group_sizes.max() / len(points) / grid, "--", color=GREY, label="rough estimate")
axis.plot(grid[settled], eigenvalues[settled], "o", color=BLUE, label="the iteration converged")
axis.plot(grid[~settled], eigenvalues[~settled], "X", color=RED, ms=7, label="it did not")
axis.set_yscale("symlog", linthresh=1)
axis.set_yticks([1, 0, -1, -10, -100], ["1", "0", "−1", "−10", "−100"])
axis.set(xscale="log", xlabel=r"$\epsilon_2$", ylabel="lowest eigenvalue", ylim=(-100, 1.2))
axis.legend(loc="lower right")
show_figure(
    "The lowest eigenvalue of the corrected iteration at its solution. In the shaded region it is below "
    "$-1$.",
    "Eigenvalue against epsilon 2. Crosses for failed runs lie below minus one, and dots for converged "
    "runs above it.",
)

# %% [markdown]
# The iteration fails exactly where the eigenvalue enters the shaded region, and the rough estimate, drawn for the
# largest group, has the right shape. At small $\epsilon_2$ it is too gloomy, because $h$ and $c_j$ do respond a
# little. More steps or more digits would not help, because the solution itself repels the iteration.
# Where the threshold lies depends on the largest cluster, and so on the corpus.
#
# ## The dual, and Newton's method
#
# The iteration chases a target that moves. The cure is a step that knows how both sides respond, and an objective
# that tells us whether the step helped. The *dual* problem gives both: minimise the Lagrangian over $r$ and $b$,
# then maximise what is left over the multipliers.
#
# **Step 1: drop $h$.** The rows of the plan sum to $1/N$ each, so its columns sum to 1 in all. The constraint
# $\sum_j b_j = 1$ follows from the other two, and we may set $h = 0$. The inner root-finding is gone.
#
# **Step 2: minimise over $r$.** At the minimum $C_{ij} + \epsilon_1 \log r_{ij} - f_i - g_j = 0$, so the terms of
# $\mathcal{L}$ that hold $r$ add up to $-\epsilon_1 \sum_{ij} r_{ij}$. With $b_j = b(g_j)$, the minimum over $b$,
# we have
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
# Then $\sum_{ij} r_{ij} = 1$, and what is left is the constant $-\epsilon_1 (1 + \log N)$ plus
#
# $$
# \begin{aligned}
# D(g) = {} & -\frac{\epsilon_1}{N} \sum_i \log \sum_j \exp \frac{\log P_{ij} + g_j}{\epsilon_1} \\
# & + \sum_j g_j b_j + \epsilon_2 U(b).
# \end{aligned}
# $$
#
# The problem is convex and has strictly positive feasible plans, so the maximum of the dual equals the minimum of
# equation 23.


# %%
def dual(g, P, epsilon1, epsilon2):
    b, one_minus_b = share(g, epsilon2), share(-g, epsilon2)
    text_terms = -epsilon1 * logsumexp((np.log(P) + g) / epsilon1, axis=1).mean()
    return text_terms + g @ b - epsilon2 * np.log(b * one_minus_b).sum()


# %% [markdown]
# **The gradient.** The derivative of a log-sum-exp is a softmax, so the first term of $D$ contributes $-c_j$. The
# rest depends on $g_j$ directly and through $b_j$, but $b_j$ is a minimiser, so the derivative through it is zero.
# That leaves
#
# $$
# \frac{\partial D}{\partial g_j} = b_j - c_j .
# $$
#
# The gradient is the error in the column sums, so the top of $D$ is the solution.
#
# **The curvature.** The softmax gives
# $\partial Q_{ij} / \partial g_k = Q_{ij} ([j = k] - Q_{ik}) / \epsilon_1$, where $[j = k]$ is 1 if $j = k$ and 0
# otherwise. Differentiating $g_j = \epsilon_2 (1 / b_j - 1 / (1 - b_j))$ gives
# $\mathrm{d} g_j / \mathrm{d} b_j = -\epsilon_2 (b_j^{-2} + (1 - b_j)^{-2})$. So minus the Hessian of $D$ is the
# $K \times K$ matrix
#
# $$
# A = \underbrace{\operatorname{diag} \frac{1}{\epsilon_2 \big( b^{-2} + (1 - b)^{-2} \big)}}_{\text{how the shares respond}}
# + \underbrace{\frac{\operatorname{diag}(c) - Q^\top Q / N}{\epsilon_1}}_{\text{how the columns respond}} .
# $$
#
# The first part has a positive diagonal. The second is $1 / \epsilon_1$ times the average over texts of
# $\operatorname{diag}(Q_i) - Q_i Q_i^\top$, the covariance matrix of a one-hot draw from row $Q_i$, so it is
# positive semidefinite. Hence $A$ is positive definite and $D$ is strictly concave.
#
# Newton's method moves along $d = A^{-1} (b - c)$, towards the top of the local quadratic model. To be safe far
# from the top, we halve the step until $D$ rises by a small fraction of what its slope promises.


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
        A = np.diag(1 / (epsilon2 * (b**-2 + (1 - b) ** -2))) + (np.diag(c) - Q.T @ Q / N) / epsilon1
        d = np.linalg.solve(A, b - c)
        floor = dual(g, P, epsilon1, epsilon2) - 1e-12  # with room for rounding
        while dual(g + d, P, epsilon1, epsilon2) < floor + 1e-4 * (b - c) @ d:
            d = d / 2
        g = g + d
    raise RuntimeError("Newton's method did not converge.")


EPSILON2 = [0.001, 0.01, 0.1, 1, 10]
climbs = {epsilon2: newton(P, 0.1, epsilon2) for epsilon2 in EPSILON2}

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.5))
two_clusters = P[np.isin(groups, [0, 4])][:, [0, 4]]
path, _ = newton(two_clusters, 0.1, 0.01)
assert path[-1, 0] < 0 < path[-1, 1]
first, second = np.linspace(-0.2, 0.05, 45), np.linspace(-0.05, 0.2, 45)
heights = [[dual(np.array([x, y]), two_clusters, 0.1, 0.01) for x in first] for y in second]
levels = np.quantile(heights, [0.1, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.98])
left.clabel(
    left.contour(first, second, heights, levels, colors=BLUE, linewidths=0.8),
    levels[2::2],
    fontsize=8,
    fmt="%.3f",
)
left.plot(*path.T, "o-", color=ORANGE, ms=5)
left.annotate("start", path[0], xytext=(6, -12), textcoords="offset points")
left.set(xlabel="$g_1$ (large cluster)", ylabel="$g_2$ (small cluster)")
left.set_title(r"$D(g)$ for two clusters, $\epsilon_2 = 0.01$")
for epsilon2, (_, errors) in climbs.items():
    right.semilogy(np.maximum(errors, 1e-16), "o-", ms=3, label=rf"$\epsilon_2 = {epsilon2}$")
right.set(xlabel="Newton step", ylabel="error in column sums", title="All five clusters")
right.xaxis.get_major_locator().set_params(integer=True)
right.legend(loc="lower left")
show_figure(
    "Newton's method on the dual. With two clusters (left) the dual is one smooth hill, whose top favours "
    "the small cluster and handicaps the large one. With five (right), the error plunges at every "
    r"$\epsilon_2$.",
    "A contour plot with a short path to its peak, and five curves of error against Newton step that fall "
    "below 1e-10.",
)
say(
    "On the problem that defeated the iteration, Newton's method needs at "
    f"most {max(len(errors) - 1 for _, errors in climbs.values())} steps. Each curve ends in a plunge, because "
    "near the top the number of correct digits doubles with every step."
)

# %% [markdown]
# Does convergence matter, if only each row's argmax is kept? Here is the share of pseudo-labels that differ from
# those of the true solution when each iteration stops.


# %%
def wrong_labels(plan, epsilon2):
    right = assignments(climbs[epsilon2][0][-1], P, 0.1).argmax(axis=1)
    return f"{np.mean(plan.argmax(axis=1) != right):.1%}" if np.isfinite(plan).all() else "NaN"


table = pd.Series({key: wrong_labels(plan, key[1]) for key, (plan, _) in runs.items()}).unstack()
table.rename(columns="ε₂ = {:g}".format)

# %% [markdown]
# Convergence can matter less than the errors suggest. Scaling a row does not change its argmax, and a text deep
# inside a cluster stays there while the potentials swing, so a plan can miss its constraints badly and still give
# mostly the right labels. But the labels near the borders then depend on the step at which one stops, and a NaN
# gives no labels at all. All this concerns the equations as printed; the authors' program may differ from them.
#
# ## Checks
#
# The package's `adaptive_transport` climbs the same dual. First, it must agree with the solver we just wrote.

# %%
for epsilon2, (path, _) in climbs.items():
    solution = adaptive_transport(P, epsilon1=0.1, epsilon2=epsilon2)
    np.testing.assert_allclose(solution.plan, assignments(path[-1], P, 0.1) / len(P), atol=1e-9)
    np.testing.assert_allclose(solution.class_marginal, share(path[-1], epsilon2), atol=1e-8)

# %% [markdown]
# Both rest on our derivation, so we also want witnesses that do not. SciPy's SLSQP is a general constrained
# optimiser. We hand it equation 23 as it stands, on a problem small enough for it, and compare both the plan and
# the minimum.


# %%
def primal(plan, P, epsilon1, epsilon2):
    b = plan.sum(axis=0)
    cost, entropy = -(plan * np.log(P)).sum(), -(plan * (np.log(plan) - 1)).sum()
    return cost - epsilon1 * entropy - epsilon2 * np.log(b * (1 - b)).sum()


def against_slsqp(P, epsilon1, epsilon2):
    N = len(P)
    reference = minimize(
        lambda flat: primal(flat.reshape(P.shape), P, epsilon1, epsilon2),
        np.full(P.size, 1 / P.size),
        method="SLSQP",
        jac="3-point",
        bounds=[(1e-12, 1 / N)] * P.size,
        constraints={"type": "eq", "fun": lambda flat: flat.reshape(P.shape).sum(axis=1) - 1 / N},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    ours = adaptive_transport(P, epsilon1, epsilon2)
    top = dual(ours.potentials, P, epsilon1, epsilon2) - epsilon1 * (1 + np.log(N))
    return {
        "SLSQP: plan": abs(ours.plan.ravel() - reference.x).max(),
        "SLSQP: minimum": abs(top - reference.fun),
    }


# %% [markdown]
# The second witness is the POT library (Flamary et al., 2021), whose Sinkhorn solver handles *fixed* shares. If
# we fix them at the ones we learned, it must return our plan.

# %%
if "google.colab" in sys.modules and not importlib.util.find_spec("ot"):  # Colab comes without POT
    import subprocess

    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "POT"], check=True)
import ot


def sinkhorn(P, shares, epsilon1):
    masses = np.full(len(P), 1 / len(P))
    return ot.sinkhorn(masses, shares, -np.log(P), epsilon1, stopThr=1e-11, numItermax=10**4)


def against_pot(P, epsilon1, epsilon2):
    ours = adaptive_transport(P, epsilon1, epsilon2, tolerance=1e-12)
    return {"POT: plan": abs(ours.plan - sinkhorn(P, ours.class_marginal, epsilon1)).max()}


differences = pd.DataFrame(
    {f"ε₂ = {e:g}": against_slsqp(P[::100, :3], 0.5, e) | against_pot(P, 0.1, e) for e in EPSILON2}
)
assert (differences.max(axis=1) < [1e-5, 1e-8, 1e-9]).all()
differences.T.map("{:.0e}".format)

# %% [markdown]
# The table holds the largest absolute differences. SLSQP stops when the objective stops changing, and near a
# minimum the objective changes with the square of the distance, so its plan has about half as many correct digits
# as its minimum.
#
# ## What the two weights do
#
# Here is the plan for the five groups, with a slider for each weight.

# %% tags=["hide-input"]
every_tenth = np.lexsort([-P[np.arange(len(P)), groups], groups])[5::10]  # by group, surest first


def draw_plan(axes, epsilon1, epsilon2):
    solution, clusters = adaptive_transport(P, epsilon1, epsilon2), np.arange(1, 6)
    Q, shares = len(P) * solution.plan, solution.class_marginal
    axes[0].imshow(Q[every_tenth], vmin=0, vmax=1, aspect="auto", extent=(0.5, 5.5, len(P), 0))
    axes[0].hlines(group_sizes.cumsum()[:-1], 0.5, 5.5, color=ORANGE, lw=1)
    axes[0].set(title="The plan: white is 0, dark is 1", xlabel="cluster", ylabel="points, group by group")
    axes[1].bar(clusters - 0.2, shares, 0.4, color=BLUE, label="share $b_j$")
    axes[1].bar(
        clusters + 0.2,
        np.bincount(Q.argmax(axis=1), minlength=5) / len(P),
        0.4,
        color=GREY,
        label="pseudo-labels",
    )
    axes[1].hlines(
        group_sizes / len(P), clusters - 0.45, clusters + 0.45, color=ORANGE, lw=2, label="true group"
    )
    axes[1].set(
        title="The sizes", xlabel="cluster", ylabel="part of all points", ylim=(0, 0.56), xticks=clusters
    )
    axes[1].legend()
    return (
        f"The shares run from {shares.min():.2f} to {shares.max():.2f}. A point sends {Q.max(axis=1).mean():.0%} of "
        f"its mass to its first choice, and {np.mean(Q.argmax(axis=1) == groups):.0%} of the pseudo-labels are right."
    )


show_sliders(
    draw_plan,
    {"ε₁": [0.01, 0.03, 0.1, 0.3, 1], "ε₂": EPSILON2},
    r"The transport plan $Q$ and the cluster sizes. Raise $\epsilon_2$, and mass leaves the first cluster until the "
    r"shares are equal. Raise $\epsilon_1$, and the plan blurs.",
    [
        "Heat map of the plan, with a row for each point and a column for each of five clusters.",
        "Bars of each cluster's share and of its part of the pseudo-labels, against the true size of its group.",
    ],
    start=(0.1, 0.01),
)

# %% [markdown]
# **$\epsilon_2$ sets how equal the clusters are.** As it tends to zero, the shares are whatever the head says. As it
# grows they become equal, and the plan is ordinary Sinkhorn's. Here the head is nearly right, so a weak penalty is
# best. In self-training the head starts out wrong, and a penalty that is too weak lets it collapse.
#
# **$\epsilon_1$ sets how soft the plan is.** It is the temperature of the softmax that defines $Q$. That matters even
# though we keep only the argmax. The barrier protects a cluster's *mass*, and in a soft plan a cluster can collect its
# mass in crumbs from many texts without being the first choice of any. Set $\epsilon_1 = 1$ and $\epsilon_2 = 0.1$: the
# shares are already close, and the pseudo-labels have hardly moved. A cell checks both limits, and this last claim.

# %%
assert abs(adaptive_transport(P, 0.1, 1e-6).plan - assignments(0, P, 0.1) / len(P)).sum() < 1e-3
assert abs(adaptive_transport(P, 0.1, 1e3).plan - sinkhorn(P, np.full(5, 1 / 5), 0.1)).sum() < 1e-3

soft = adaptive_transport(P, 1, 0.1)
assert soft.class_marginal.max() < 0.3 and np.mean(soft.plan.argmax(axis=1) == groups) > 0.9

# %% [markdown]
# ## On a real corpus
#
# Now we run the self-training loop of the first section on sentence embeddings, once from an untrained head and
# once from a K-Means partition. The true classes give the number of clusters and the score, and nothing else.

# %%
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from shorttext_core.text.encoders import embed

rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:2500]
classes = corpus.labels[rows]
features = scale(embed([corpus.texts[row] for row in rows]).astype(float))
K = len(set(classes))

starts = {"untrained head": None, "K-Means": KMeans(K, n_init=1, random_state=seed).fit_predict(features)}
rules = {"argmax": argmax_rule} | {f"{epsilon2:g}": adaptive_rule(epsilon2) for epsilon2 in EPSILON2}
settings = {"rounds": 12, "width": 128, "noise": 1.5, "seed": seed}
found = {
    (origin, name): self_train(features, K, rule, start=start, **settings)[-1]
    for origin, start in starts.items()
    for name, rule in rules.items()
}
accuracy = pd.Series({key: clustering_accuracy(classes, labels) for key, labels in found.items()})
in_use = pd.Series({key: len(set(labels)) for key, labels in found.items()})

if is_default_run:
    gain = accuracy.unstack()["0.001"] - accuracy.unstack()["argmax"]
    assert gain["untrained head"] > gain["K-Means"] and gain["K-Means"] < 0.05
    assert in_use["untrained head", "argmax"] < in_use["untrained head", "0.001"] < K

# %% tags=["hide-input"]
figure, axes = plt.subplot_mosaic([["used", "accuracy"], ["sizes", "sizes"]], figsize=(8.4, 5.8))
for panel, values, label in [
    ("used", in_use, "clusters in use"),
    ("accuracy", 100 * accuracy, "accuracy (%)"),
]:
    for origin, colour, marker in zip(starts, [ORANGE, BLUE], "so", strict=True):
        axes[panel].plot(list(rules), values[origin], marker=marker, color=colour, label=f"from {origin}")
    axes[panel].set(xlabel=r"argmax, then $\epsilon_2$", ylabel=label, ylim=(0, None))
axes["used"].legend()


def plot_sizes(labels, **style):
    sizes = np.sort(np.unique(labels, return_counts=True)[1])[::-1]
    axes["sizes"].semilogy(np.arange(1, len(sizes) + 1), sizes, **style)


plot_sizes(classes, color="black", lw=2.5, label="true classes")
for name, colour in [("argmax", RED), ("0.001", GREEN), ("10", GREY)]:
    label = name if name == "argmax" else rf"$\epsilon_2 = {name}$"
    plot_sizes(found["untrained head", name], color=colour, label=label)
axes["sizes"].set(
    xlabel="clusters, largest first", ylabel="texts", title="Sizes reached from the untrained head"
)
axes["sizes"].legend(ncols=2)
show_figure(
    "Self-training on sentence embeddings. In the top panels the penalty grows from left to right. In the "
    "bottom one, compare each rule's cluster sizes with the thick line of true sizes.",
    "Line plots of clusters in use and of accuracy against the rule, from an untrained head and from "
    "K-Means, and a plot of cluster sizes in falling order.",
)

true_sizes = np.unique(classes, return_counts=True)[1]
conclude(
    corpus,
    f"These {len(rows):,} texts of `{corpus.name}` fall into {K} classes of {true_sizes.min()} to "
    f"{true_sizes.max()} texts. From the untrained head, argmax keeps {in_use['untrained head', 'argmax']} "
    f"clusters and $\\epsilon_2 = 0.001$ keeps {in_use['untrained head', '0.001']}. From K-Means, whose own "
    f"accuracy is {clustering_accuracy(classes, starts['K-Means']):.0%}, argmax reaches "
    f"{accuracy['K-Means', 'argmax']:.0%}, $\\epsilon_2 = 0.001$ reaches {accuracy['K-Means', '0.001']:.0%}, and "
    f"the nearly equal sizes of $\\epsilon_2 = 10$ reach {accuracy['K-Means', '10']:.0%}. This is one seed, so "
    "differences of a point or two mean little.",
)

# %% [markdown]
# The run has three lessons.
#
# - The barrier matters most when the start is poor. From a good partition, argmax is slow to lose clusters, and can do
#   as well as any penalty.
# - The barrier keeps every *share* above zero, but a share can be less than one text, so at small $\epsilon_2$ a
#   cluster may still receive no pseudo-label.
# - The right $\epsilon_2$ depends on how unequal the true classes are, which a user does not know.
#   [Chapter 5](05_cotc.ipynb) takes up that choice.
#
# ## At full size
#
# Pseudo-labels are refreshed many times in one fit, so the solver has to be quick. A Newton step costs about
# $N K^2$ operations, for $Q^\top Q$. The hard case is a very confident head: when the costs dwarf $\epsilon_1$ the
# softmax is almost a maximum, the dual has sharp corners, and a quadratic model holds only for tiny steps. The
# package adds three safeguards to our solver. None of them changes the solution.
#
# 1. **Annealing.** It solves the problem roughly at a large $\epsilon_1$, where the dual is smooth, and divides
#    $\epsilon_1$ by four until it reaches the value asked for.
# 2. **A Sinkhorn step that lets the share move.** While some $c_j$ is far from $b_j$, it first solves
#    $c_j \, e^{\delta_j / \epsilon_1} = b(g_j + \delta_j)$ for each cluster's change $\delta_j$. With the share
#    inside the equation, this step cannot overshoot as the printed one does.
# 3. **A trust radius.** It limits how far each potential moves, in place of halving the whole step for the sake
#    of one cluster.
#
# We time it on made-up predictions the size of GoogleNews, the paper's benchmark with the most clusters.

# %%
import time

N, K = 11_109, 152
rng = np.random.default_rng(0)
logits = rng.normal(size=(N, K)) + rng.normal(size=K)
heads = {
    "hesitant": softmax(3 * logits, axis=1),
    "very confident": softmax(60 * logits, axis=1),
    "one-hot": np.eye(K)[logits.argmax(axis=1)],
    "collapsed": np.eye(K)[np.zeros(N, dtype=int)],
}

threads = torch.get_num_threads()
torch.set_num_threads(1)
records = []
for name, predictions in heads.items():
    for epsilon2 in [0.001, 0.1]:
        started = time.process_time()
        solution = adaptive_transport(predictions, 0.1, epsilon2)
        seconds = time.process_time() - started
        error = abs(solution.plan.sum(axis=0) - solution.class_marginal).max()
        records.append(
            {"head": name, "ε₂": epsilon2, "seconds": seconds, "steps": solution.n_iter, "error": error}
        )
torch.set_num_threads(threads)

timings = pd.DataFrame(records)
assert timings["error"].max() < 1e-8

# %% tags=["hide-input"]
import platform

say(
    f"On the {platform.machine()} machine that ran this page, the slowest of these solves took "
    f"{timings['seconds'].max():.2f} s of processor time on one thread. The largest error "
    f"in a column sum was {timings['error'].max():.0e}. The table gives seconds and, in brackets, Newton steps."
)
timings["cell"] = timings["seconds"].map("{:.2f}".format) + timings["steps"].map(" ({})".format)
table = timings.pivot(index="ε₂", columns="head", values="cell")[list(heads)]
table.rename(index="{:g}".format).rename_axis(index=None, columns="ε₂")

# %% [markdown]
# During training the predictions change little between refreshes, and passing the last solution's `potentials` as
# `warm_start` skips the annealing. If the column sums still disagree after `max_iter` steps, the function raises
# an error instead of returning a plan that is not a solution.
#
# ## Summary
#
# - Argmax pseudo-labels can collapse, and equal sizes cut large classes into pieces. Adaptive transport learns the
#   sizes, with a logarithmic barrier against zero.
# - Its solution adds one potential $g_j$ to each cluster's log-probability. $\epsilon_1$ is the temperature of the
#   plan, and $\epsilon_2$ is the strength of the pull towards equal sizes.
# - The printed iteration uses an outdated $u$. Once corrected, it is still unstable when $\epsilon_2$ is small
#   beside $\epsilon_1$ times the largest share.
# - The dual is smooth and strictly concave in $K$ variables. Newton's method solves it in a few steps, and the
#   result agrees with SLSQP and POT.
#
# [Chapter 4](04_gmvae_bound.ipynb) turns to the other module, the one that reads the words.
#
# ## History and further reading
#
# Sinkhorn and Knopp (1967) showed when scaling a matrix's rows and columns in turn makes it doubly stochastic. Cuturi
# (2013) saw that the same iteration solves optimal transport with an entropy term, quickly enough for machine
# learning. Peyré and Cuturi (2019) is the textbook, and its chapter 4 covers the dual that we climbed.
#
# DeepCluster (Caron et al., 2018) self-trained a network on K-Means labels, and had to refill empty clusters. Asano et
# al. (2020) ruled collapse out by posing the labelling as transport to equal clusters, and SwAV (Caron et al., 2020)
# did so within each batch. The learned shares are those of RSTC (Zheng et al., 2023), made for the unequal classes of
# short-text corpora. *Unbalanced* transport (Chizat et al., 2018) is the general theory of a penalty in place of a
# fixed marginal.
#
# ## Exercises
#
# **1.** The head rejects one cluster: for every text, its log-probability is 10 below that of the best cluster.
# With $\epsilon_2 = 0.001$, $N = 2{,}000$ and a small $\epsilon_1$, about how many texts' worth of mass does it get?
#
# <details><summary>Solution</summary>
#
# To draw any mass, its potential must nearly make up the deficit. The other clusters are much larger, so their
# potentials are close to zero, and $g_j \approx 10$. Then $b_j \approx \epsilon_2 / g_j = 10^{-4}$, and
# $N b_j \approx 0.2$: a fifth of one text. The cluster keeps a positive share and gets no pseudo-label.
#
# </details>
#
# **2.** As training goes on, the head grows more confident. Show that multiplying all of its logits by
# $\alpha > 1$ has the same effect on the plan as dividing both $\epsilon_1$ and $\epsilon_2$ by $\alpha$.
#
# <details><summary>Solution</summary>
#
# The costs become $\alpha C_{ij} + k_i$, where $k_i$ comes from normalising row $i$. Each row of the plan has a
# fixed sum, so the $k_i$ add a constant to the objective. Dividing the rest by $\alpha$ does not move the minimum,
# and gives equation 23 with $\epsilon_1 / \alpha$ and $\epsilon_2 / \alpha$. So a fixed $\epsilon_2$ pulls less and
# less as the head sharpens.
#
# </details>
#
# **3.** Show that as $\epsilon_2 \to \infty$ the shares become equal.
#
# <details><summary>Solution</summary>
#
# $U$ is strictly convex and does not change when the shares are permuted, so among shares that sum to 1 its only
# minimum is at $b_j = 1/K$; call that value $U^*$. The first two terms of the objective vary by at most some
# constant $M$ over all plans. The solution is at least as good as a plan with equal shares, so
# $\epsilon_2 (U(b) - U^*) \le M$. Hence $U(b) \to U^*$, and $b_j \to 1/K$.
#
# </details>
#
# **4.** Damp the corrected iteration: $g_j \leftarrow g_j + \eta \, \epsilon_1 (\log b_j - \log c_j)$, with
# $0 < \eta < 1$. By the rough estimate, which $\eta$ is stable for $\epsilon_1 = 0.1$, $\epsilon_2 = 0.001$ and a
# largest share of 0.5? What does that do to a cluster with a share of 0.001?
#
# <details><summary>Solution</summary>
#
# The factor becomes $1 - \eta \, \epsilon_1 b_j / \epsilon_2$. For the largest cluster that is $1 - 50 \eta$, so we
# need $\eta < 0.04$. For the small cluster it is $1 - 0.1 \eta > 0.996$, so its error takes hundreds of steps to
# fall by a factor of ten. One step size cannot suit both; the matrix $A$ gives each direction its own.
#
# </details>
#
# **5.** Rerun the chapter with `corpus_name = "stackoverflow"`, whose classes all have the same size. Before you do,
# predict how the accuracy panel changes.
#
# <details><summary>Solution</summary>
#
# Equal sizes are now nearly the truth (nearly, because we take a random sample), so a large $\epsilon_2$ supplies
# correct information and no longer has to cut classes apart. Expect the fall on the right of the panel to vanish.
# The largest gain over argmax should come from the untrained head, which has the most to lose from collapse.
#
# </details>
