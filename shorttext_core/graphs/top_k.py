"""The largest entries of each row, for neighbour search and for sampling tokens."""

import torch

_GROUP_SIZE = 16


def top_of_each_row(block: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """``block.topk(k)``, several times faster: the k best lie in the k groups of columns with the best maxima."""
    n_groups = block.shape[1] // _GROUP_SIZE
    if n_groups < 4 * k or not block.is_cpu:
        return block.topk(k, dim=1)
    grouped = n_groups * _GROUP_SIZE
    groups = block[:, :grouped].unflatten(1, (_GROUP_SIZE, n_groups)).amax(dim=1).topk(k, dim=1).indices
    members = (groups[:, :, None] + n_groups * torch.arange(_GROUP_SIZE)).flatten(1)
    columns = torch.cat([members, torch.arange(grouped, block.shape[1]).expand(len(block), -1)], dim=1)
    values, places = block.gather(1, columns).topk(k, dim=1)
    return values, columns.gather(1, places)
