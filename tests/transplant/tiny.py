"""Tiny tokenizers of each spelling, and tiny random models for them."""

import json
import random
from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from tokenizers.processors import TemplateProcessing

torch.set_num_threads(1)

TEXT = [
    "The mayor said that the bridge over the river will open in the spring.",
    "Work on the road, which began in 2019, is taking longer than the council hoped.",
    "Singing and ringing, the children were walking over the bridges to the rivers.",
    "Αυτό είναι ένα παράδειγμα, και αυτό είναι άλλο.",
]
BART = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
BERT = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
BERT_TEMPLATE = ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
BART_TEMPLATE = ("<s> $A </s>", "<s> $A </s> </s> $B </s>")
STYLES = {
    "gpt2": ("bytes", dict.fromkeys(["bos", "eos", "unk"], "<|endoftext|>"), None),
    "llama": ("metaspace", {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}, ("<s> $A",)),
    "bart": ("bytes", BART, BART_TEMPLATE),
    "roberta": ("bytes", BART, BART_TEMPLATE),
    "m2m_100": ("bytes", BART, BART_TEMPLATE),
    "t5": ("metaspace", {"pad": "<pad>", "eos": "</s>", "unk": "<unk>"}, ("$A </s>",)),
    "bert": ("wordpiece", BERT, BERT_TEMPLATE),
}


def wrap(backend, roles, template=None):
    backend.add_special_tokens(list(roles.values()))
    if template:
        named = [(token, backend.token_to_id(token)) for token in set(roles.values())]
        backend.post_processor = TemplateProcessing(*template, special_tokens=named)
    named = {f"{role}_token": token for role, token in roles.items()}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **named)


def trained(spelling, roles, template=None, size=60, text=TEXT):
    """`size` is about the number of tokens beyond the alphabet."""
    options = {"special_tokens": list(dict.fromkeys(roles.values())), "show_progress": False}
    if spelling == "bytes":
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=256 + size, initial_alphabet=alphabet, **options)
    elif spelling == "metaspace":
        backend = Tokenizer(models.BPE(unk_token=roles["unk"]))
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.BpeTrainer(vocab_size=50 + size, **options)
    else:
        # The library's WordPiece trainer differs from run to run, so its BPE supplies the pieces.
        pieces = sorted(trained("metaspace", {"unk": "▁"}, size=size, text=text).get_vocab())
        letters = sorted(set("".join(text)) - {" "})
        spelled = [piece[1:] if piece[0] == "▁" else f"##{piece}" for piece in pieces]
        return wordpiece([*letters, *filter(None, spelled)], roles, template)
    backend.train_from_iterator(text, trainer)
    return wrap(backend, roles, template)


def wordpiece(tokens, roles, template=None, split_chinese=True):
    ids = {token: i for i, token in enumerate(dict.fromkeys([*roles.values(), *tokens]))}
    backend = Tokenizer(models.WordPiece(ids, unk_token=roles["unk"]))
    backend.normalizer = normalizers.BertNormalizer(
        lowercase=False, handle_chinese_chars=split_chinese
    )
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    return wrap(backend, roles, template)


@cache
def tokenizer_for(family):
    return trained(*STYLES[family])


def shuffled(tokenizer, seed=0):
    """The same tokenizer with other ids, and for each old id the new one."""
    data = json.loads(tokenizer.backend_tokenizer.to_str())
    order = random.Random(seed).sample(range(len(tokenizer)), len(tokenizer))
    data["model"]["vocab"] = {token: order[i] for token, i in data["model"]["vocab"].items()}
    for token in data["added_tokens"]:
        token["id"] = order[token["id"]]
    for entry in (data["post_processor"] or {}).get("special_tokens", {}).values():
        entry["ids"] = [order[index] for index in entry["ids"]]
    backend = Tokenizer.from_str(json.dumps(data))
    new = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **tokenizer.special_tokens_map
    )
    return new, order


def model_for(family, tokenizer=None, auto=None, **changes):
    tokenizer = tokenizer or tokenizer_for(family)
    ids = {f"{r}_token_id": getattr(tokenizer, f"{r}_token_id") for r in ("bos", "eos", "pad")}
    options = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    if family in ("bart", "m2m_100"):
        kind = transformers.AutoModelForSeq2SeqLM
        options |= {"decoder_layers": 1, "decoder_attention_heads": 2, "init_std": 0.5}
        options |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "max_position_embeddings": 128}
        ids |= dict.fromkeys(["decoder_start_token_id", "forced_eos_token_id"], ids["eos_token_id"])
    elif family == "t5":
        kind = transformers.AutoModelForSeq2SeqLM
        options = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
        options |= {"vocab_size": len(tokenizer) // 64 * 64 + 64, "initializer_factor": 5.0}
        ids["decoder_start_token_id"] = ids["pad_token_id"]
    else:
        is_encoder = family in ("bert", "roberta")
        kind = (
            transformers.AutoModelForMaskedLM if is_encoder else transformers.AutoModelForCausalLM
        )
        options |= {"initializer_range": 0.5, "max_position_embeddings": 128}
        options |= {} if family == "gpt2" else {"intermediate_size": 32}
        options |= {"num_key_value_heads": 2} if family == "qwen2" else {}
    settings = {"vocab_size": len(tokenizer)} | options | ids | changes
    torch.manual_seed(0)
    model = (auto or kind).from_config(transformers.AutoConfig.for_model(family, **settings))
    for name, tensor in model.state_dict().items():
        if name.endswith("bias") and tensor.is_floating_point():  # zeros would hide a misplaced one
            tensor.normal_(0, 0.1)
    return model.eval()


def logits(model, tokenizer, text=TEXT[0]):
    inputs = {"input_ids": torch.tensor([tokenizer.encode(text)])}
    if model.config.is_encoder_decoder:
        inputs["labels"] = inputs["input_ids"]
    with torch.no_grad():
        return model(**inputs).logits[0]


def greedy(model, tokenizer, text=TEXT[0]):
    output = model.generate(torch.tensor([tokenizer.encode(text)]), max_new_tokens=12)
    return tokenizer.convert_ids_to_tokens(output[0])


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
