"""Operations along the batch axis of trees, which are nested tuples of tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fnngen.errors import InputError


def map_tensors[Tree](function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to the corresponding tensors of trees that have the same structure."""
    if isinstance(tree, Tensor):
        return function(tree, *others)
    if not isinstance(tree, tuple):
        return tree
    children = (map_tensors(function, *nodes) for nodes in zip(tree, *others, strict=True))
    constructor: Any = getattr(type(tree), "_make", tuple)
    return constructor(children)


def as_batch(array: np.ndarray) -> Tensor:
    """Convert an array to a batch of size one."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))[None]


def concatenate_batches[Tree](trees: Sequence[Tree], device: torch.device) -> Tree:
    return map_tensors(
        lambda *tensors: (torch.cat(tensors) if len(tensors) > 1 else tensors[0]).to(device), *trees
    )


def select_members[Tree](tree: Tree, members: Tensor) -> Tree:
    """Index the batch axis; `members` may repeat. A batch of size one is expanded, not copied."""
    return map_tensors(
        lambda x: x.expand(len(members), *x.shape[1:]) if len(x) == 1 else x[members], tree
    )


def cast_floats[Tree](tree: Tree, dtype: torch.dtype) -> Tree:
    return map_tensors(lambda x: x.to(dtype) if x.is_floating_point() else x, tree)


def get_shapes(tree: object) -> object:
    """Return a hashable key. Trees with equal keys can be concatenated."""
    return map_tensors(lambda x: str(x.shape), tree)


def find_device(name: str) -> torch.device:
    """Resolve a device name. `auto` selects CUDA if it is available."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.cuda.is_available():
        raise InputError(f"`device` is '{name}', but torch detects no GPU.")
    return torch.device(name)
