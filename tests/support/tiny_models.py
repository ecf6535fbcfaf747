"""Small random causal models, saved as users' folders are, for tests of arithmetic."""

import torch
import transformers
from support.samples import ESSAY, STORY
from tokenizers import ByteLevelBPETokenizer

_SIZES = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4, "vocab_size": 400}
_GATED = {"intermediate_size": 96, "num_key_value_heads": 2, "initializer_range": 0.1}
_EXTRA = {
    "llama": _GATED,
    "gpt2": {"n_positions": 48, "initializer_range": 0.1},
    "gemma2": _GATED | {"head_dim": 16, "final_logit_softcapping": 1.0},
}


def save_tiny(folder, family, seed=0, corpus=ESSAY + STORY):
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **_SIZES, **_EXTRA[family])
    model = transformers.AutoModelForCausalLM.from_config(config)
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.data.uniform_(0.5, 1.5)
    model.save_pretrained(folder)
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator([corpus], 400, 1, False, ["<|im_end|>"])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token="<|im_end|>"
    ).save_pretrained(folder)
    return str(folder)
