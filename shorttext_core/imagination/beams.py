"""BART's beam search, in a loop that drops finished texts and copies only the attention that beams do not share."""

from typing import Any

import torch
from torch import Tensor

from ..graphs.top_k import top_of_each_row
from .sampling import attention_cache, ban_repeats, cache_argument, encode, own_rules

_NEVER = -1e9


def suits_beams(network: Any) -> bool:
    """Whether ``beam_search`` writes what the library would: BART, which stops once each beam has ended."""
    config = network.generation_config
    return (
        network.config.model_type == "bart"
        and config.early_stopping is True
        and isinstance(config.eos_token_id, int)
        and own_rules(network) <= {"forced_bos_token_id", "forced_eos_token_id"}
    )


def _log_probabilities(logits: Tensor, written: Tensor, config: Any, least: int, most: int) -> Tensor:
    log_p, step = logits.log_softmax(dim=1), written.shape[1] - 1
    ban_repeats(log_p, written)
    if step < least:
        log_p[:, config.eos_token_id] = -torch.inf
    for when, token in ((0, config.forced_bos_token_id), (most - 1, config.forced_eos_token_id)):
        if step == when and token is not None:
            log_p.fill_(-torch.inf)[:, token] = 0
    return log_p


def _seated(items: list[Any], former_seats: list[int]) -> list[Any]:
    """The items in an order that moves few: each keeps its former seat, if that is still there and free."""
    kept = {seat: former_seats.index(seat) for seat in range(len(items)) if seat in former_seats}
    others = (item for place, item in enumerate(items) if place not in kept.values())
    return [items[kept[seat]] if seat in kept else next(others) for seat in range(len(items))]


def _follow(cache: Any, written: Tensor, parents: Tensor, n_beams: int) -> None:
    """Give each row its parent's keys and values. Those of a beginning that both wrote are there already."""
    n_rows = len(parents)
    is_other_text = parents // n_beams != torch.arange(n_rows, device=parents.device) // n_beams
    differs = (written[parents] != written[:n_rows]).cumsum(dim=1).bool() | is_other_text[:, None]
    rows, places = differs.nonzero().T
    for layer in cache.self_attention_cache.layers:
        layer.store[:, rows, :, places] = layer.store[:, parents[rows], :, places]
        layer.store = layer.store[:, :n_rows]
    if n_rows < len(written):
        cache.cross_attention_cache.batch_select_indices(parents)


def beam_search(
    network: Any, prompts: Tensor, mask: Tensor, *, n_beams: int, min_new_tokens: int, max_new_tokens: int
) -> list[list[int]]:
    """The new tokens after each padded prompt: the ended beam with the best score for its length."""
    config = network.generation_config
    length_penalty = 1.0 if config.length_penalty is None else config.length_penalty
    encoded = encode(network, prompts, mask).repeat_interleave(n_beams, dim=0)
    mask = mask.repeat_interleave(n_beams, dim=0)
    written = prompts.new_full((len(mask), 1), config.decoder_start_token_id)
    # The beams begin alike, so only the first may have children.
    scores = encoded.new_tensor([0] + [_NEVER] * (n_beams - 1)).repeat(len(prompts))
    cache, cache_name = attention_cache(network.config, max_new_tokens), cache_argument(network)
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in prompts]
    texts = list(range(len(prompts)))
    for length in range(1, max_new_tokens + 1):
        inputs = {"encoder_outputs": (encoded,), "decoder_input_ids": written[:, -1:], "attention_mask": mask}
        logits = network(**inputs, **{cache_name: cache}, use_cache=True).logits[:, -1]
        log_p = _log_probabilities(logits, written, config, min_new_tokens, max_new_tokens)
        # Twice as many as there are beams, since each beam may end.
        best, columns = top_of_each_row(log_p.add_(scores[:, None]).reshape(len(texts), -1), 2 * n_beams)
        going = {}
        for seat, (text, *candidates) in enumerate(zip(texts, best.tolist(), columns.tolist(), strict=True)):
            children = []
            for rank, (score, column) in enumerate(zip(*candidates, strict=True)):
                beam, token = divmod(column, log_p.shape[1])
                parent = seat * n_beams + beam
                if token != config.eos_token_id and length < max_new_tokens:
                    children.append((parent, token, score))
                elif rank < n_beams:
                    ended[text].append(
                        (score / length**length_penalty, [*written[parent, 1:].tolist(), token])
                    )
            if len(ended[text]) < n_beams and length < max_new_tokens:
                children = children[:n_beams]
                going[seat] = _seated(children, [parent % n_beams for parent, _, _ in children])
        if not going:
            break
        seats = _seated(list(going), list(going))
        texts = [texts[seat] for seat in seats]
        children = [child for seat in seats for child in going[seat]]
        parents, tokens, scores = (
            torch.tensor(part, device=mask.device) for part in zip(*children, strict=True)
        )
        _follow(cache, written, parents, n_beams)
        written = torch.cat([written[parents], tokens[:, None]], dim=1)
        encoded, mask = encoded[parents], mask[parents]
    return [max(beams, key=lambda beam: beam[0])[1] for beams in ended]
