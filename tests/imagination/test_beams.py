import pytest
import torch
import transformers

from shorttext_core.imagination.beams import beam_search, suits_beams

END = 2


def bart(seed, **rules):
    torch.manual_seed(seed)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.BartConfig(vocab_size=12, d_model=16, init_std=0.4, **halves)
    network = transformers.BartForConditionalGeneration(config).eval().requires_grad_(False)
    network.final_logits_bias[0, END] = 1
    network.generation_config.update(early_stopping=True, **rules)
    return network


@pytest.mark.parametrize("n_beams", [2, 3])
@pytest.mark.parametrize(
    "rules",
    [{"forced_bos_token_id": 0, "length_penalty": 2.0}, {"forced_eos_token_id": None}],
    ids=["as BART-large-CNN", "nothing forced"],
)
def test_a_padded_batch_that_ends_raggedly_is_the_librarys_beam_search(n_beams, rules):
    lengths = set()
    for seed in range(3):
        network = bart(seed, **rules)
        assert suits_beams(network)
        mask = (torch.arange(6) < 6 - torch.arange(10)[:, None] % 4).long()
        prompts = torch.randint(3, 12, (10, 6)).where(mask.bool(), 1)
        limits = {"min_new_tokens": 4, "max_new_tokens": 16}
        ours = beam_search(network, prompts, mask, n_beams=n_beams, **limits)
        for prompt, row in zip(prompts, ours, strict=True):
            alone = prompt[prompt != 1][None]
            theirs = network.generate(alone, num_beams=n_beams, no_repeat_ngram_size=3, **limits)
            assert row == theirs[0, 1:].tolist()
        lengths |= set(map(len, ours))
    assert len(lengths) > 3 and 16 in lengths


@pytest.mark.parametrize(
    "rule", [{"early_stopping": False}, {"suppress_tokens": [5]}, {"eos_token_id": [2, 3]}]
)
def test_a_model_with_other_rules_is_left_to_the_library(rule):
    network = bart(0)
    network.generation_config.update(**rule)
    assert not suits_beams(network)
