"""Classifies one text a request, through a Hugging Face pipeline."""

from transformers import pipeline
from workload import paragraph, serve

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
serve(pipeline("sentiment-analysis", MODEL, device="cpu"), paragraph, 96)
