title: "Figure 9: T_diff, in pupil distances"
preset: dataset
protocol: paper
grid:
  paper.micro.override_pd, paper.macro.override_pd: [0, 0.001, 0.002, 0.003, 0.004, 0.005, 0.006]
