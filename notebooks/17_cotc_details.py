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
# # COTC's parts at full size
#
# *Run time: about 20 seconds on one CPU core.*
#
# Chapters [2](02_derivation.ipynb) and [3](03_optimal_transport.ipynb) build small versions of COTC's parts. This
# appendix shows three of those parts as they are used on a whole corpus: the contextual augmentation, the networks and
# the transport solver. Each section can be read without the others. "The paper" means Li et al. (2024).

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
seed = 0  # for the made-up predictions on which the solver is timed

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer

check_parameters(globals(), seed=integer())

# %%
import numpy as np
import pandas as pd
import torch

from shorttext_book.chapters.notices import say

pd.set_option("display.max_colwidth", None)

# %% [markdown]
# ## A contextual augmentation
#
# A *masked language model* is trained to guess a hidden word from the words around it. A contextual augmentation
# (Kobayashi, 2018) hides a word of a text at random, and replaces it by one of the model's guesses. To see what those
# guesses look like, we use the masked language model DistilBERT (Sanh et al., 2019). We hide three words of a made-up
# title in turn, and list the replacements that the model finds likeliest.

# %%
from shorttext_core.text.pretrained import load_pretrained

AUGMENTER = "distilbert/distilbert-base-uncased"
tokenizer = load_pretrained("AutoTokenizer", AUGMENTER)
masked_model = load_pretrained("AutoModelForMaskedLM", AUGMENTER)


@torch.no_grad()
def replacements(text, word):
    tokens = tokenizer(text.replace(word, tokenizer.mask_token), return_tensors="pt")
    is_hidden = tokens.input_ids == tokenizer.mask_token_id
    logits = masked_model(**tokens).logits[is_hidden][0]
    logits[tokenizer.convert_tokens_to_ids(word)] = -torch.inf  # rule out the word itself
    return tokenizer.convert_ids_to_tokens(logits.topk(4).indices.tolist())


title, examples = "how do i copy a large table in oracle?", []
for word in ["copy", "large", "oracle"]:
    others = replacements(title, word)
    examples.append((word, ", ".join(others), title.replace(word, others[0])))
pd.DataFrame(examples, columns=["hidden word", "likeliest replacements", "augmentation"])

# %% [markdown]
# The first two rows change the title's meaning but keep its topic, which is all that clustering requires. The last row
# has lost the only word that names the topic, and the language model has no way to notice this. Such accidents are
# common in short texts. They are one reason why COTC also uses a TF-IDF neighbour as an augmentation: a neighbour is
# chosen for the keywords that it shares with the text.
#
# ## The networks at full size
#
# A *preset* is a named group of settings for the package's `COTC`. The table lists the networks of the paper's Tables
# 10 and 11 beside those of the default preset. The first three rows belong to the encoder module, and the others to the
# TF-IDF module, whose inference network computes $\mu(t)$ and $\sigma(t)$ from a TF-IDF vector $t$.
#
# The sizes are for embeddings of 768 numbers and a vocabulary of 2,048 words. An arrow stands for a linear layer, and
# the number after it is the size of the layer's output. ReLU, tanh and exp are applied to each entry of that output.
# The "wider tanh" is $a \tanh(x / a)$ for a constant $a > 1$, so its values lie between $-a$ and $a$.
#
# | Part | In the paper, and in the `"paper"` preset | In the default preset |
# |---|---|---|
# | Shared by $f$ and $g$ | The encoder, fine-tuned | 768 → 256, ReLU |
# | Projection head $f$ | 768 → 768, ReLU, → 128, unit length | 256 → 128, unit length |
# | Cluster head $g$ | Twice (dropout, 768 → 768, ReLU), then → $K$ | 256 → $K$ |
# | Mean $\mu(t)$ | 2,048 → 2,048, ReLU, → 128, tanh | 2,048 → 256, ReLU, → 128, a wider tanh |
# | Standard deviation $\sigma(t)$ | 2,048 → 2,048 (a separate layer), ReLU, → 128, exp | The hidden layer of the mean, → 128, exp |
# | Decoder | 128 → 2,048, softmax | The same |
# | Mixture | $\pi_c$, $\mu_c$ and $\sigma_c$ for each cluster | The same |
#
# The paper's Table 10 also ends $g$ with a softmax, although its equation 6 then applies another softmax to the output
# of $g$. Only one of the two can be meant. The second would receive numbers between 0 and 1, so it could never make one
# cluster more than $e \approx 2.7$ times as likely as another.
#
# To check our table against the package, we count the weights that each column implies, and compare the totals with
# those of the package's networks. In the code, the networks of the default preset are called `"small"`.

# %%
from itertools import pairwise

from shorttext_core.cotc.network import Network


def weights(*sizes):
    """The number of weights and biases in a chain of linear layers."""
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


K = 20
encoder_module = {
    "paper": weights(768, 768, 128) + weights(768, 768, 768, K),
    "small": weights(768, 256, 128) + weights(256, K),
}
inference_network = {
    "paper": 2 * weights(2048, 2048, 128),
    "small": weights(2048, 256, 128) + weights(256, 128),
}
decoder, mixture = weights(128, 2048), K * (1 + 2 * 128)

counts = {}
for name in ["paper", "small"]:
    counts[name] = encoder_module[name] + inference_network[name] + decoder + mixture
    network = Network(768, 2048, K, name)
    assert counts[name] == sum(weight.numel() for weight in network.parameters())
say(
    f"With {K} clusters, and not counting the encoder, the paper trains "
    f"{counts['paper']:,} weights and the default preset trains {counts['small']:,}."
)

# %% [markdown]
# ## The transport solver at full size
#
# The pseudo-labels are recomputed many times during training, so the solver has to be quick. As in chapter 3, $Q$ is
# the $N \times K$ matrix of soft assignments of texts to clusters, and $g_j$ is the potential of cluster $j$. A Newton
# step costs about $N K^2$ operations, most of them for the product $Q^\top Q$.
#
# The hard case is a very confident cluster head, whose costs $-\log P_{ij}$ are much larger than the temperature
# $\epsilon_1$. The softmax that defines $Q$ then gives almost all of a text's mass to one cluster, so the dual
# objective has sharp corners, and its quadratic approximation holds only for tiny steps. The package's
# `adaptive_transport` therefore adds three safeguards to
# [the solver of chapter 3](03_optimal_transport.ipynb#the-dual-and-newtons-method). None of them changes the solution.
#
# 1. **Annealing.** The solver first solves the problem roughly at a large $\epsilon_1$, where the dual is smooth. It
#    then divides $\epsilon_1$ by four and solves again from the potentials that it has found, until it reaches the
#    requested $\epsilon_1$.
# 2. **A Sinkhorn step in which the share moves too.** If some column sum $c_j$ is far from its share $b_j$, the solver
#    corrects the potentials before the Newton step. It changes each potential by the $\delta_j$ that solves
#    $c_j \, e^{\delta_j / \epsilon_1} = b(g_j + \delta_j)$. The left side is the rescaled column sum, and the right
#    side is the share at the new potential. Because the equation uses the new share, this step cannot overshoot as the
#    iteration printed in the paper does.
# 3. **A trust radius.** The solver limits how far each potential may move in one step. Chapter 3's solver halves the
#    whole step instead, even when the step is too long for only one cluster.
#
# We time the solver on the made-up predictions of four heads, from a hesitant one to a collapsed one that puts every
# text in the same cluster. The numbers of texts and clusters are those of GoogleNews, the paper's benchmark with the
# most clusters.

# %%
import time

from scipy.special import softmax

from shorttext_core.transport import adaptive_transport

N, K = 11_109, 152
rng = np.random.default_rng(seed)
logits = rng.normal(size=(N, K)) + rng.normal(size=K)
heads = {
    "hesitant": softmax(3 * logits, axis=1),
    "very confident": softmax(60 * logits, axis=1),
    "one-hot": np.eye(K)[logits.argmax(axis=1)],
    "collapsed": np.eye(K)[np.zeros(N, dtype=int)],
}

threads, records = torch.get_num_threads(), []
torch.set_num_threads(1)
for name, predictions in heads.items():
    for epsilon2 in [0.001, 0.1]:
        started = time.process_time()
        solution = adaptive_transport(predictions, 0.1, epsilon2)
        seconds = time.process_time() - started
        error = abs(solution.plan.sum(axis=0) - solution.class_marginal).max()
        records.append((name, epsilon2, seconds, solution.n_iter, error))
torch.set_num_threads(threads)

timings = pd.DataFrame(records, columns=["head", "ε₂", "seconds", "steps", "error"])
assert timings["error"].max() < 1e-8

# %% tags=["hide-input"]
import platform

say(
    f"On the {platform.machine()} machine that ran this page, the slowest of these problems "
    f"took {timings['seconds'].max():.2f} s of processor time on one thread. The largest "
    f"error in a column sum was {timings['error'].max():.0e}. The table gives the time in "
    "seconds and, in brackets, the number of Newton steps."
)
timings["cell"] = [f"{row.seconds:.2f} ({row.steps})" for row in timings.itertuples()]
table = timings.pivot(index="ε₂", columns="head", values="cell")[list(heads)]
table.rename(index="{:g}".format).rename_axis(index=None, columns="ε₂")

# %% [markdown]
# During training the predictions change little from one call to the next, so you can pass the previous solution's
# `potentials` as the argument `warm_start` to skip the annealing. If the column sums still differ from the shares after
# `max_iter` steps, `adaptive_transport` raises an error, so it never returns a matrix that is not a solution.
