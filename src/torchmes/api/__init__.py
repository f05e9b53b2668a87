"""The one-call API, which `torchmes` gives out by name."""
