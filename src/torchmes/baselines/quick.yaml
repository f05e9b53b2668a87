# What --quick changes. With few subjects in a fold, all are fitted and the last epoch counts.
folds: 3
methods:
  mdmd:
    model_args: {flow: tvl1}  # RLOF takes about 0.4 s a frame
  softnet: {epochs: 4, validation_share: 0}
  tsmsnet: {epochs: 2, validation_share: 0}
  abpn: {validation_share: 0}
  auw-gcn: {validation_share: 0}
