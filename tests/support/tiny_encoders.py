"""Small random encoder-decoders and classifiers, saved as users' folders are."""

import string

import torch
import transformers
from support.samples import ESSAY, STORY
from tokenizers import ByteLevelBPETokenizer, processors

_CONTROL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def _save(folder, auto, family, tokenizer, **sizes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    auto.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _bpe():
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator([ESSAY + STORY], 400, 1, False, _CONTROL)
    trained.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, bos_token="<s>", pad_token="<pad>", eos_token="</s>"
    )


def save_bart(folder):
    sides = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sides.items()}
    auto = transformers.AutoModelForSeq2SeqLM
    return _save(folder, auto, "bart", _bpe(), d_model=16, max_position_embeddings=256, **sizes)


def save_t5(folder):
    """As in the real one, control tokens are pieces of the vocabulary."""
    sentinels = [f"<extra_id_{number}>" for number in range(20)]
    pieces = ["<pad>", "</s>", "<unk>", "\u2581", *string.ascii_letters, *".,<>/_0", *sentinels]
    tokenizer = transformers.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=20)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    auto = transformers.AutoModelForSeq2SeqLM
    return _save(folder, auto, "t5", tokenizer, decoder_start_token_id=0, **sizes)


def save_classifier(folder, labels=("person", "machine")):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    return _save(
        folder,
        transformers.AutoModelForSequenceClassification,
        "roberta",
        _bpe(),
        intermediate_size=32,
        max_position_embeddings=130,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
        **sizes,
    )
