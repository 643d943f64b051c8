"""Train the IP-Adapter's image encoder to read a character's identity code from its take."""

from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from training import data
from training.augment import roughened
from training.loop import Run, train
from training.world.characters import CODE_SIZE
from training.world.vocabulary import NOUNS

WIDTH = 96


def main() -> None:
    run = Run.from_arguments(__doc__, steps=6500)
    takes = data.load(run).takes
    config = CLIPVisionConfig(
        image_size=64,
        patch_size=16,
        hidden_size=WIDTH,
        intermediate_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        projection_dim=CODE_SIZE,
    )
    # A shade means nothing until the kind is known, so naming the kind is learnt alongside.
    encoder, namer = CLIPVisionModelWithProjection(config), nn.Linear(WIDTH, len(NOUNS))
    mean, deviation = (torch.tensor(values)[:, None, None] for values in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))

    def losses(rng: Random) -> dict[str, Tensor]:
        batch = rng.choices(takes, k=64)
        pooled = encoder.vision_model((roughened(rng, [t.thumbnail for t in batch]) - mean) / deviation).pooler_output
        codes = torch.from_numpy(np.stack([take.code for take in batch if take.code is not None]))
        kinds = torch.tensor([NOUNS.index(take.actors[0].who.noun) for take in batch])
        return {
            "code": 8 * F.mse_loss(encoder.visual_projection(pooled).float(), codes),
            "kind": 0.2 * F.cross_entropy(namer(pooled).float(), kinds),
        }

    train(run, "image_encoder", nn.ModuleList([encoder, namer]), losses, rate=3e-3)
    encoder.half().save_pretrained(run.out / "adapter/image_encoder")


if __name__ == "__main__":
    main()
