"""Importing this fails on a PyTorch that is too old for the remedies that act on calls."""

import torch

if torch.__version__ < (2, 3):
    raise ImportError("it needs PyTorch 2.3 or later")
