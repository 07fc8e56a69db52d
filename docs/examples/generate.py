"""Continues a prompt by twelve tokens, each the likeliest."""

from typing import Any

from transformers import AutoModelForCausalLM, AutoTokenizer
from workload import paragraph, serve

MODEL = "distilbert/distilgpt2"
tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)


def continuation(prompt: str) -> Any:
    given = tokenizer(prompt, return_tensors="pt")
    [tokens] = model.generate(**given, do_sample=False, min_new_tokens=12, max_new_tokens=12,
                              pad_token_id=tokenizer.eos_token_id)
    return tokenizer.decode(tokens[given.input_ids.shape[1]:])


serve(continuation, paragraph, 16)
