# From a cryo-EM movie to class averages:
#   nuscope run recipes/cryo-2d.yaml --input movie.mrcs
# For a folder of movies, each on its own:
#   nuscope batch movies recipes/cryo-2d.yaml --out classes
# Copy it, and put in your own dose, optics and particle size: these are the sample's.
steps:
  # If the movie does not hold its pixel size:
  # - calibrate: {pixel_size_nm: 0.106, reason: from the facility's calibration}
  - motion_correct: {frame_dose_per_a2: 1.5, voltage_kv: 300}  # e/Å² in one frame
  - ctf: {cs_mm: 2.7, amplitude_contrast: 0.1}
  - pick: {diameter_nm: 10}
  - extract: {picks: $pick, ctf: $ctf}
  - classify_2d  # more_stacks: [FILE, ...] adds the extract results of other movies
