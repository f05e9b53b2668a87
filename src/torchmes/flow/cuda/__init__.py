"""TV-L1 for CUDA, in Triton. `flow.plain` defines the results, and `flow.checked` holds each kernel to them."""
