"""The decoder of Stable Diffusion 1's autoencoder, from diffusers."""

from torch import nn

from .sizes import scaled

CHANNELS = 4
WIDTHS = (128, 256, 512, 512)
GROUPS = 32


def network(width: float) -> nn.Module:
    # The import takes seconds, which the other models need not wait for.
    from diffusers import AutoencoderKL  # type: ignore[import-not-found]

    autoencoder = AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * len(WIDTHS),
        up_block_types=["UpDecoderBlock2D"] * len(WIDTHS),
        block_out_channels=[scaled(channels, width, GROUPS) for channels in WIDTHS],
        layers_per_block=2,
        latent_channels=CHANNELS,
        norm_num_groups=GROUPS,
    )
    return nn.Sequential(autoencoder.post_quant_conv, autoencoder.decoder)
