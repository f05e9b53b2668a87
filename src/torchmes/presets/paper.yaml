# The M-pattern paper's values for CAS(ME)2, at any frame rate: k is 7 and 18 at 30 frames/s.
spotter: paper
extraction:
  alignment: pixelmatch
  analysis_hz: null
  coprime_lags: false
  even_light: false
