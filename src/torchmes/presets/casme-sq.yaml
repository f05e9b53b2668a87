# CAS(ME)2.
preset: paper
folder_fps: 30
