"""Models from Hugging Face, for transformers and timm."""
