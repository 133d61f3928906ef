"""Hugging Face datasets and transformers."""
