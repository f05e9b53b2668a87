# SAMM Long Videos: k is 37 and 130 at 200 frames/s.
preset: paper
folder_fps: 200
extraction: {micro_lag_s: 0.185, macro_lag_s: 0.65}
paper:
  micro: {override_pd: 0.002, max_region_ddeg: 51, max_ddeg: 250}
  macro: {override_pd: 0.003, min_ddeg: 9}
