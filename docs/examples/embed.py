"""Embeds batches of text whose lengths vary."""

from sentence_transformers import SentenceTransformer
from workload import paragraph, serve

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
serve(model.encode, lambda: [paragraph() for _ in range(12)], 48)
