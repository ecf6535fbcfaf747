"""How a local chat model turns requests into replies. These modules import torch."""
