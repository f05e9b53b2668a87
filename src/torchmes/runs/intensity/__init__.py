"""`torchmes intensity`, without the printing. `run.run_intensity` is the way in."""
