# For torchmes train on a corpus with many subjects: two processes, mixed precision, and a fifth of the subjects
# set aside to pick the epoch.
training:
  processes: 2
  precision: bf16-mixed
methods:
  learned:
    epochs: 40
    learning_rate: 1.0e-3
    validation_share: 0.2
