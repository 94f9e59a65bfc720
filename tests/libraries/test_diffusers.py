"""diffusers' pipelines and training steps give the CPU's images and gradients. Noise comes from a CPU generator."""

import diffusers
import pytest
import torch
import torch.nn.functional as F
from libraries.same_as_cpu import same_as_cpu
from peft import LoraConfig

BETAS = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012, "steps_offset": 1}
SCHEDULERS = {
    "DDIM": {"clip_sample": False},
    "DDPM": {"thresholding": True, "sample_max_value": 2.0},
    "PNDM": {"skip_prk_steps": True},
    "EulerDiscrete": {"use_karras_sigmas": True},
    "HeunDiscrete": {},
    "DPMSolverMultistep": {"algorithm_type": "sde-dpmsolver++"},
    "DEISMultistep": {},
    "UniPCMultistep": {"solver_order": 3},
    "LCM": {},
}


def unet():
    return diffusers.UNet2DConditionModel(
        sample_size=8,
        block_out_channels=(8, 16),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        norm_num_groups=2,
        cross_attention_dim=12,
        attention_head_dim=2,
    )


def vae():
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    return diffusers.AutoencoderKL(**blocks, block_out_channels=(4, 8), norm_num_groups=2, sample_size=16)


def paint(kind, scheduler, device, **options):
    absent = dict.fromkeys(["text_encoder", "tokenizer", "safety_checker", "feature_extractor"])
    pipeline = kind(vae=vae(), unet=unet(), scheduler=scheduler, **absent, requires_safety_checker=False).to(device)
    pipeline.set_progress_bar_config(disable=True)
    latents = []

    def watch(pipeline, step, timestep, state):
        # Scaled, since those of a model that has learnt nothing grow large.
        latents.append(state["latents"] / state["latents"].std())
        return state

    images = pipeline(
        prompt_embeds=torch.randn(1, 6, 12).to(device),
        negative_prompt_embeds=torch.zeros(1, 6, 12, device=device),
        num_inference_steps=5,
        guidance_scale=4.0,
        generator=torch.Generator().manual_seed(1),
        output_type="pt",
        callback_on_step_end=watch,
        **options,
    ).images
    return images, latents


@pytest.mark.parametrize("name", SCHEDULERS)
@same_as_cpu
def test_text_to_image(device, name):
    scheduler = getattr(diffusers, f"{name}Scheduler")(**BETAS, **SCHEDULERS[name])
    return paint(diffusers.StableDiffusionPipeline, scheduler, device, guidance_rescale=0.5)


@same_as_cpu
def test_inpainting(device):
    image, mask = torch.rand(1, 3, 16, 16), torch.ones(1, 1, 16, 16).triu()
    scheduler = diffusers.EulerAncestralDiscreteScheduler(**BETAS)
    return paint(
        diffusers.StableDiffusionInpaintPipeline, scheduler, device, image=image, mask_image=mask, strength=0.8
    )


@same_as_cpu
def test_a_diffusion_transformer_paints_classes(device):
    sizes = {"num_attention_heads": 2, "attention_head_dim": 8, "num_layers": 2, "sample_size": 8}
    transformer = diffusers.DiTTransformer2DModel(**sizes, out_channels=8).eval()
    pipeline = diffusers.DiTPipeline(transformer, vae(), diffusers.DDIMScheduler()).to(device)
    pipeline.set_progress_bar_config(disable=True)
    assert pipeline.transformer.device.type == device
    return pipeline(
        [3, 871], generator=torch.Generator().manual_seed(1), num_inference_steps=3, output_type="np"
    ).images


@same_as_cpu
def test_flux_learns_a_flow_with_checkpointing(device):
    sizes = {"num_layers": 1, "num_single_layers": 1, "attention_head_dim": 8, "num_attention_heads": 2}
    widths = {"in_channels": 4, "joint_attention_dim": 12, "pooled_projection_dim": 6, "axes_dims_rope": (2, 2, 4)}
    model = diffusers.FluxTransformer2DModel(**sizes, **widths).to(device)
    model.enable_gradient_checkpointing()
    clean, noise, text, pooled, time = (
        torch.rand(shape).to(device) for shape in [(2, 9, 4), (2, 9, 4), (2, 5, 12), (2, 6), (2,)]
    )
    places = torch.cartesian_prod(torch.zeros(1), torch.arange(3.0), torch.arange(3.0)).to(device)
    noisy = clean.lerp(noise, time[:, None, None])
    flow = model(noisy, text, pooled, time, img_ids=places, txt_ids=places.new_zeros(5, 3)).sample
    F.mse_loss(flow, noise - clean).backward()
    return flow, [weight.grad for weight in model.parameters()]


@same_as_cpu
def test_lora_training_with_weights_by_noise_level_and_an_average(device):
    model, encoder, scheduler = unet().requires_grad_(False), vae().to(device), diffusers.DDPMScheduler(**BETAS)
    model.add_adapter(LoraConfig(r=2, target_modules=["to_q", "to_v", "conv1"], init_lora_weights=False))
    adapters = [weight for weight in model.to(device).parameters() if weight.requires_grad]
    optimizer, average = torch.optim.SGD(adapters, lr=0.5), diffusers.training_utils.EMAModel(adapters, foreach=True)
    losses = []
    for _ in range(3):
        with torch.no_grad():
            latents = encoder.encode(torch.rand(2, 3, 16, 16).to(device)).latent_dist.sample(torch.default_generator)
        noise, times = torch.randn(latents.shape).to(device), torch.randint(1000, (2,)).to(device)
        guess = model(scheduler.add_noise(latents, noise, times), times, torch.randn(2, 6, 12).to(device)).sample
        ratio = diffusers.training_utils.compute_snr(scheduler, times)
        errors = (guess - scheduler.get_velocity(latents, noise, times)).square().mean((1, 2, 3))
        losses.append((errors * ratio.clamp(max=5) / (ratio + 1)).mean())
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(adapters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        average.step(adapters)
    return losses, adapters, average.shadow_params
