"""Loading a model onto the best device, and its loss on the agent's tokens."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from taulab.core.errors import InputError


@contextmanager
def loading(model: str) -> Iterator[None]:
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{model} cannot be loaded as a folder or from the Hugging Face Hub: {cause}") from None


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def settle_precision(precision: str, device: str) -> str:
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    if precision == "bfloat16" and device == "cuda" and not torch.cuda.is_bf16_supported():
        raise InputError("This GPU has no bfloat16. Use --precision float32.")
    return precision if precision != "auto" else "bfloat16" if native else "float32"


def context_length(model: str) -> int | None:
    with loading(model):
        return getattr(AutoConfig.from_pretrained(model).get_text_config(), "max_position_embeddings", None)


def load_model(model: str, precision: str) -> Any:
    with loading(model):
        return AutoModelForCausalLM.from_pretrained(model, dtype=getattr(torch, precision))


def summed_loss(model: Any, labels: Any, **inputs: Any) -> tuple[Any, Any]:
    """The negative log-likelihood of the labelled tokens, and the model's output.

    Logits are computed only where they are needed, which is about a tenth of a conversation.
    """
    targets = labels[:, 1:]
    places = (targets >= 0).any(dim=0).nonzero().squeeze(1)
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    selective = "logits_to_keep" in inspect.signature(type(base).forward).parameters
    output = model(**inputs, **({"logits_to_keep": places} if selective else {}))
    logits = (output.logits if selective else output.logits[:, places]).flatten(0, 1).float()
    return torch.nn.functional.cross_entropy(logits, targets[:, places].flatten(), reduction="sum"), output
