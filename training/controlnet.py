"""Train the lineart ControlNet against the frozen UNet."""

from random import Random

from diffusers import ControlNetModel
from torch import Tensor

from training import data
from training.batches import scene_batch, timesteps
from training.loop import Run, restore, train
from training.unet import Denoiser, build_unet, restrain


def main() -> None:
    run = Run.from_arguments(__doc__, steps=900)
    denoiser, scenes = Denoiser(), data.load(run).scenes
    restore(run, "unet", denoiser)
    plain = build_unet()  # `from_unet` cannot copy one that has an adapter
    plain.load_state_dict(denoiser.unet.state_dict(), strict=False)
    controlnet = ControlNetModel.from_unet(plain, conditioning_embedding_out_channels=(4, 12, 32, 48))
    restrain(controlnet)

    def losses(rng: Random) -> dict[str, Tensor]:
        side, count = rng.choices([(16, 8), (24, 4), (48, 1)], [3, 3, 3])[0]
        batch = scene_batch(rng, "lines", scenes, (side, side), timesteps(count, 1.0))
        return {batch.name: denoiser.loss(batch, controlnet)}

    train(run, "controlnet", controlnet, losses, rate=3e-3)
    controlnet.half().save_pretrained(run.out / "controlnet", variant="fp16")


if __name__ == "__main__":
    main()
