# The recipe of each method that is not one of the presets `default` and `paper`. What is left out is as in
# torchmes.learning.settings.Recipe.
methods:
  learned:
    pretraining: {}
  learned-no-m-pattern:
    model_args: {features: [flow, head]}
    pretraining: {}
  mdmd:
    model: torchmes.baselines.mdmd.MDMD
    epochs: 0
    choose_thresholds: false
  sp-fd:
    model: torchmes.baselines.sp_fd.SPFD
    epochs: 0
  of-fd: &of-fd
    model: torchmes.baselines.of_fd.OFFD
    epochs: 0
    choose_thresholds: false
  fixed-rf:
    <<: *of-fd
    model_args: {align: false}
  softnet: &softnet
    model: torchmes.baselines.softnet.SOFTNet
    epochs: 10
    batch_size: 128
    learning_rate: 1.0e-3
    validation_share: 0.2
  tsmsnet:
    <<: *softnet
    model: torchmes.baselines.tsmsnet.TSMSNet
  abpn: &abpn
    model: torchmes.baselines.abpn.ABPN
    epochs: 100
    learning_rate: 0.01
    weight_decay: 0.1
    choose_thresholds: false
    validation_share: 0.2
  auw-gcn:
    <<: *abpn
    model: torchmes.baselines.auw_gcn.AUWGCN
  s-pattern:
    model: torchmes.baselines.s_pattern.SPattern
    epochs: 0
