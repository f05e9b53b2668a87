# More ablations of the learned spotter:
#   torchmes compare CORPUS --config configs/compare-ablations.yaml --out DIR \
#     --methods default,learned,learned-no-m-pattern,learned-no-proposals,learned-no-pretraining
methods:
  learned-no-proposals:
    model_args: {features: [flow, head, m_pattern, signed]}
    pretraining: {}
  learned-no-pretraining:
    epochs: 100
    learning_rate: 4.0e-3
