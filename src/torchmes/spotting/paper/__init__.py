"""The six steps of "A unique M-pattern for micro-expression spotting in long videos" (ICLR 2024)."""
