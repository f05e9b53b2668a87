# CASME II: k is 34 at 200 frames/s. The paper gives no T_diff for it, so this is SAMM-LV's, at the same rate.
preset: paper
folder_fps: 200
extraction: {micro_lag_s: 0.17, macro_lag_s: null}
paper:
  steps: [1, 2, 5]
  micro: {override_pd: 0.002}
  macro: null
