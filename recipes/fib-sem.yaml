# From a folder of FIB-SEM slices to phase fractions and the pores' tortuosity:
#   nuscope analyze slices calibrate --slice-thickness-nm 20 --reason "from the milling log"
#   nuscope run recipes/fib-sem.yaml --input slices.calibrate.h5
steps:
  # Or give the folder itself, and its slice thickness here:
  # - calibrate: {slice_thickness_nm: 20, reason: from the milling log}
  # If the microscope's own tilt correction was off:
  # - correct_tilt: {angle_deg: 52}
  - align_slices  # better with reference_y_px, the rows of a region that is not milled
  - destripe
  - correct_shading
  - correct_brightness
  - segment  # phases are numbered from dark to bright
  - phase_fractions
  - tortuosity: {phase: 0, axis: z}
