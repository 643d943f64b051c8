"""Train a tokenizer and a CLIP text encoder that turns words into the UNet's concept vectors.

A prompt is a run of parts, each opened by "figure:", "scenery:" or "style:". The encoder is causal,
so a word's concept comes out one token late, once "an orange cat" can be told from "an orange".
"""

import json
from functools import cache
from random import Random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import Tensor
from transformers import AutoTokenizer, CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from theatergen.book.phrases import LINKS
from training import concepts, screenwriter
from training.concepts import LENGTH, NOTHING, concept
from training.loop import Run, train
from training.talk.words import PLACE_WORDS, QUALITIES, TRAITS, VERBS, plural
from training.world.vocabulary import COLOURS, NOUNS, POSES, SETTINGS, STYLES

Part = list[tuple[str, int]]  # words, each with the concept that it completes

NOUN_WORDS = {form: noun.name for noun in NOUNS for word in noun.words for form in (plural(word), word)}
KNOWN = (
    {
        word
        for table in (COLOURS, POSES, SETTINGS, STYLES)
        for phrases in (*table.values(), NOUN_WORDS)
        for phrase in phrases
        for word in phrase.split()
    }
    | LINKS
    | {"figure", "scenery", "style", "a", "an", "the"}
)
COMMON = sorted({*TRAITS, *QUALITIES, *PLACE_WORDS, *(verb[0] for verb in VERBS), "pair", "background"} - KNOWN)


@cache
def english() -> list[str]:
    """Everyday words that mean nothing in the pocket world, the commonest first."""
    vocabulary = AutoTokenizer.from_pretrained(screenwriter.BASE, revision=screenwriter.REVISION).get_vocab()
    whole = [token[1:] for token in sorted(vocabulary, key=vocabulary.get) if token[0] == "▁"]
    return [word for word in whole if word.isascii() and word.isalpha() and word.islower() and word not in KNOWN]


def build_tokenizer() -> CLIPTokenizer:
    bpe = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    bpe.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.BpeTrainer(vocab_size=2600, end_of_word_suffix="</w>", show_progress=False)
    bpe.train_from_iterator([*sorted(KNOWN), *COMMON] * 500 + english(), trainer)
    merges = [tuple(pair) for pair in json.loads(bpe.to_str())["model"]["merges"]]
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*alphabet, *(f"{c}</w>" for c in alphabet), *map("".join, merges), "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    return CLIPTokenizer(vocab=vocabulary, merges=merges, model_max_length=LENGTH)


def _said(phrase: str, meaning: int = NOTHING) -> Part:
    *rest, last = phrase.split()
    return [*((word, NOTHING) for word in rest), (last, meaning)]


def _pick(rng: Random, kind: str, table: dict[str, tuple[str, ...]], counts: bool = True) -> Part:
    name = rng.choice(list(table))
    return _said(rng.choice([name, *table[name]]), concept(kind, name) if counts else NOTHING)


def _filler(rng: Random, most: int) -> Part:
    pools = rng.choices([COMMON, english()], k=rng.choice([0, *range(most + 1)]))
    return [(rng.choice(pool), NOTHING) for pool in pools]


def _aside(rng: Random) -> Part:
    """A trailing phrase, whose nouns and colours belong to something else."""
    link = rng.choice([*"in on with near of at by and".split() * 4, *sorted(LINKS)])
    colour = _pick(rng, "colour", COLOURS, counts=False) if rng.random() < 0.3 else []
    thing = _said(rng.choice(list(NOUN_WORDS))) if rng.random() < 0.6 else _filler(rng, 2)
    return _said(f"{link} {rng.choice(['a', 'the', ''])}") + colour + thing


def figure(rng: Random) -> Part:
    noun = rng.choice(NOUNS)
    word = rng.choice([noun.name, rng.choice(noun.words)])
    head = _said(plural(word) if rng.random() < 0.08 else word, concept("noun", noun.name))
    modifiers = [_filler(rng, 2)]
    if len(head) == 2 and word.startswith(("old", "elderly")) and rng.random() < 0.3:
        head[1:1] = _filler(rng, 1)
    elif word in ("man", "woman", "lady"):
        modifiers.clear()  # a random word must not stand where "old" would
    if rng.random() < 0.4:
        modifiers.append(_pick(rng, "colour", COLOURS))
    if rng.random() < 0.06:
        modifiers.append(_pick(rng, "setting", SETTINGS, counts=False))  # "a sea turtle"
    pose = _pick(rng, "pose", POSES) if rng.random() < 0.5 else []
    if rng.random() < 0.35:
        modifiers, pose = [*modifiers, pose], []
    rng.shuffle(modifiers)
    if rng.random() < 0.05 and (first := rng.choice(NOUNS).name) != "orange":
        modifiers.append(_said(first))  # "a dog house"
    tail = [_said(",") if rng.random() < 0.5 else [], pose, _filler(rng, 1)]
    tail.insert(rng.choice([0, 3, 3]), _aside(rng) if rng.random() < 0.25 else [])
    opening = _said(f"figure : {rng.choice(['a', 'a', 'an', 'the', '', 'a pair of'])}")
    return opening + [word for piece in [*modifiers, head, *tail] for word in piece]


def scenery(rng: Random) -> Part:
    """The first setting named is the one drawn, unless it only qualifies the next: "a city park"."""
    places = {name: words for name, words in SETTINGS.items() if name != "plain"}
    part = _said(f"scenery : {rng.choice(['a', 'an', 'the', ''])}") + _filler(rng, 2)
    if rng.random() < 0.15:
        part += _said(rng.choice(SETTINGS["plain"])) if rng.random() < 0.6 else _pick(rng, "colour", COLOURS, False)
    if rng.random() < 0.12:
        part += _aside(rng)
    if rng.random() < 0.15:
        return part
    setting = _pick(rng, "setting", places)
    if rng.random() < 0.2:
        second = _pick(rng, "setting", places)
        weather = setting[-1][0] in (*SETTINGS["snow"], *SETTINGS["night"])
        setting = [(setting[-1][0], NOTHING), (second[-1][0], (setting if weather else second)[-1][1])]
    part += setting + _filler(rng, 1)
    if rng.random() < 0.35:
        part += _aside(rng) + (_pick(rng, "setting", SETTINGS, counts=False) if rng.random() < 0.5 else [])
    return part


def example(rng: Random, tokenizer: CLIPTokenizer) -> tuple[list[int], list[int]]:
    """Token ids, and the concept that each position should give."""
    parts = [figure(rng) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
    if rng.random() < 0.55:
        parts.insert(rng.choice([0, len(parts)]), scenery(rng))
    if rng.random() < 0.3:
        parts.append(_said("style :") + (_pick(rng, "style", STYLES) if rng.random() < 0.8 else []) + _filler(rng, 1))
    ids, meanings = [tokenizer.bos_token_id], [NOTHING, NOTHING]
    for number, part in enumerate(parts):
        unplaced = part[0][0] == "scenery" and not any(meaning for _, meaning in part)
        words = part + _said(",") * (number + 1 < len(parts))
        tokens = [(_token_ids(tokenizer, word), meaning) for word, meaning in words]
        if len(ids) + sum(len(pieces) for pieces, _ in tokens) > LENGTH - 2:
            break
        for pieces, meaning in tokens:
            ids += pieces
            meanings += [NOTHING] * (len(pieces) - 1) + [meaning]
        if unplaced:
            meanings[-1] = concept("setting", "plain")
    return ids + [tokenizer.eos_token_id] * (LENGTH - len(ids)), meanings + [NOTHING] * (LENGTH - len(meanings))


@cache
def _token_ids(tokenizer: CLIPTokenizer, word: str) -> list[int]:
    return list(tokenizer.encode(word, add_special_tokens=False))


def main() -> None:
    run = Run.from_arguments(__doc__, steps=2500)
    vectors, folder = concepts.VECTORS, run.out / "base"
    if not (run.work / "text_encoder.pt").exists():  # merges of equal count come in any order
        build_tokenizer().save_pretrained(folder / "tokenizer")
    tokenizer = CLIPTokenizer.from_pretrained(folder / "tokenizer")
    config = CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=concepts.WIDTH,
        intermediate_size=256,
        num_hidden_layers=3,
        num_attention_heads=4,
        max_position_embeddings=LENGTH,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    model = CLIPTextModel(config)

    def losses(rng: Random) -> dict[str, Tensor]:
        ids, meanings = map(torch.tensor, zip(*(example(rng, tokenizer) for _ in range(48)), strict=True))
        output = model(ids).last_hidden_state.float()
        error = (output - vectors[meanings]).square().mean(-1)
        meant = meanings != NOTHING
        choice = torch.nn.functional.cross_entropy((output @ vectors.T / 9).mT, meanings)
        return {"meant": error[meant].mean(), "rest": 4 * error[~meant].mean(), "choice": choice}

    train(run, "text_encoder", model, losses, rate=4e-3)
    with torch.no_grad():
        model.final_layer_norm.weight.mul_(concepts.GAIN)
        model.final_layer_norm.bias.sub_(vectors[NOTHING]).mul_(concepts.GAIN)
    model.half().save_pretrained(folder / "text_encoder", variant="fp16")
    parts = {
        "scheduler": ["diffusers", "DDIMScheduler"],
        "text_encoder": ["transformers", "CLIPTextModel"],
        "tokenizer": ["transformers", "CLIPTokenizer"],
        "unet": ["diffusers", "UNet2DConditionModel"],
        "vae": ["diffusers", "AutoencoderKL"],
    }
    (folder / "model_index.json").write_text(json.dumps({"_class_name": "StableDiffusionPipeline", **parts}, indent=2))


if __name__ == "__main__":
    main()
