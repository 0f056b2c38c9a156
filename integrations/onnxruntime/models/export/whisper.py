"""The pretrained encoder of OpenAI's Whisper-tiny, from transformers."""

from torch import Tensor, nn

MEL_BANDS = 80
FRAMES = 3000  # 30 s, the only length that it takes


def normalised(log_mel_spectrogram: Tensor) -> Tensor:
    """As Whisper's feature extractor does it."""
    return (log_mel_spectrogram + 4) / 4


class Encoder(nn.Module):
    def __init__(self) -> None:
        # The import takes seconds, which the other models need not wait for.
        from transformers import WhisperModel  # type: ignore[import-not-found]

        super().__init__()
        self.encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.float()

    def forward(self, spectrogram: Tensor) -> Tensor:
        return self.encoder(spectrogram).last_hidden_state
