"""The published architectures at toy widths. Keys name the folders that the real configs are kept in."""

TEXT_WIDTH, SECOND_TEXT_WIDTH = 24, 16
# Every byte, alone and at the end of a word, and then the two marks.
VOCABULARY_SIZE = 2 * 256 + 2

_LAYERS = {"intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
_TEXT = {**_LAYERS, "vocab_size": VOCABULARY_SIZE, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
_VISION = {**_LAYERS, "hidden_size": 16, "image_size": 224, "patch_size": 56}
_VAE = {
    "block_out_channels": [8, 8, 16, 16],
    "down_block_types": ["DownEncoderBlock2D"] * 4,
    "up_block_types": ["UpDecoderBlock2D"] * 4,
    "norm_num_groups": 4,
    "layers_per_block": 2,
    "sample_size": 512,
}
_SD15_DOWN = {
    "block_out_channels": [8, 16, 32, 32],
    "down_block_types": ["CrossAttnDownBlock2D"] * 3 + ["DownBlock2D"],
    "attention_head_dim": 2,
    "cross_attention_dim": TEXT_WIDTH,
    "norm_num_groups": 4,
    "layers_per_block": 2,
}
_SDXL_DOWN = {
    "block_out_channels": [8, 16, 32],
    "down_block_types": ["DownBlock2D"] + ["CrossAttnDownBlock2D"] * 2,
    "attention_head_dim": [1, 2, 4],
    "cross_attention_dim": TEXT_WIDTH + SECOND_TEXT_WIDTH,
    "norm_num_groups": 4,
    "layers_per_block": 2,
    "transformer_layers_per_block": [1, 1, 2],
    "use_linear_projection": True,
    "addition_embed_type": "text_time",
    "addition_time_embed_dim": 4,
    "projection_class_embeddings_input_dim": 6 * 4 + SECOND_TEXT_WIDTH,
}
_CONTROL = {"conditioning_embedding_out_channels": [4, 4, 8, 8]}
_SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "num_train_timesteps": 1000,
    "clip_sample": False,
    "set_alpha_to_one": False,
    "skip_prk_steps": True,
    "steps_offset": 1,
}
_PARTS = {
    "text_encoder": ["transformers", "CLIPTextModel"],
    "tokenizer": ["transformers", "CLIPTokenizer"],
    "unet": ["diffusers", "UNet2DConditionModel"],
    "vae": ["diffusers", "AutoencoderKL"],
}

TINY = {
    "sd15": {
        "_class_name": "StableDiffusionPipeline",
        "_diffusers_version": "0.6.0",
        "feature_extractor": ["transformers", "CLIPImageProcessor"],
        "safety_checker": ["stable_diffusion", "StableDiffusionSafetyChecker"],
        "scheduler": ["diffusers", "PNDMScheduler"],
        **_PARTS,
    },
    "sd15/scheduler": {"_class_name": "PNDMScheduler", **_SCHEDULE},
    "sd15/unet": {**_SD15_DOWN, "up_block_types": ["UpBlock2D"] + ["CrossAttnUpBlock2D"] * 3, "sample_size": 64},
    "sd15/text_encoder": {**_TEXT, "hidden_size": TEXT_WIDTH},
    "sd15/vae": _VAE,
    "sd15/safety_checker": {"projection_dim": 8, "vision_config": _VISION},
    "sd15/feature_extractor": {"feature_extractor_type": "CLIPFeatureExtractor", "size": 224, "crop_size": 224},
    "sdxl": {
        "_class_name": "StableDiffusionXLPipeline",
        "_diffusers_version": "0.19.0.dev0",
        "force_zeros_for_empty_prompt": True,
        "add_watermarker": None,
        "scheduler": ["diffusers", "EulerDiscreteScheduler"],
        "text_encoder_2": ["transformers", "CLIPTextModelWithProjection"],
        "tokenizer_2": ["transformers", "CLIPTokenizer"],
        **_PARTS,
    },
    "sdxl/scheduler": {"_class_name": "EulerDiscreteScheduler", "timestep_spacing": "leading", **_SCHEDULE},
    "sdxl/unet": {**_SDXL_DOWN, "up_block_types": ["CrossAttnUpBlock2D"] * 2 + ["UpBlock2D"], "sample_size": 128},
    "sdxl/text_encoder": {**_TEXT, "hidden_size": TEXT_WIDTH},
    "sdxl/text_encoder_2": {**_TEXT, "hidden_size": SECOND_TEXT_WIDTH, "projection_dim": SECOND_TEXT_WIDTH},
    "sdxl/vae": {**_VAE, "scaling_factor": 0.13025},
    "sd-vae-ft-mse/vae": _VAE,
    "sdxl-vae-fp16-fix/vae": {**_VAE, "scaling_factor": 0.13025, "force_upcast": False},
    "controlnet-sd15-lineart/controlnet": {**_SD15_DOWN, **_CONTROL},
    "mistoline/controlnet": {**_SDXL_DOWN, **_CONTROL},
    "ip-adapter/image_encoder_vit_h": {**_VISION, "projection_dim": 12, "torch_dtype": "float16"},
    "grounding-dino-tiny/model": {
        "backbone_config": {
            "model_type": "swin",
            "embed_dim": 8,
            "depths": [1, 1, 1, 1],
            "num_heads": [1, 1, 1, 1],
            "out_features": ["stage2", "stage3", "stage4"],
        },
        "text_config": {"model_type": "bert", **_LAYERS, "hidden_size": 16, "vocab_size": 1100},
        "d_model": 64,
        "encoder_layers": 1,
        "decoder_layers": 2,
        "encoder_ffn_dim": 32,
        "decoder_ffn_dim": 32,
        "num_queries": 20,
    },
    "grounding-dino-tiny/processor": {"size": {"shortest_edge": 96, "longest_edge": 160}},
    "sam-vit-base/model": {
        "vision_config": {
            "hidden_size": 8,
            "mlp_dim": 8,
            "num_attention_heads": 1,
            "num_hidden_layers": 1,
            "global_attn_indexes": [0],
            "output_channels": 32,
            "num_pos_feats": 16,
        },
        "prompt_encoder_config": {"hidden_size": 32},
        "mask_decoder_config": {"hidden_size": 32, "mlp_dim": 16, "num_attention_heads": 2, "iou_head_hidden_dim": 8},
    },
}
