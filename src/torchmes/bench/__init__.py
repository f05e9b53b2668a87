"""`torchmes bench`: checks of each kernel, and timings beside peers. It needs no outside data."""
