"""Text generation with a causal language model of transformers."""
