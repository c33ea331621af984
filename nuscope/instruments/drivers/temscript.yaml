# A start, not a safe profile: measure each value on your own microscope and holder.
instrument: temscript
# doi: 10.1234/your-microscope
connection:
  # address: HOST:PORT
  detector: HAADF
  scan_px: 2048  # the side of a full, unbinned scan
  # field_mm_at_1x: 100  # the width of the field of view times the magnification
  # probe_current_pa: 20
  # defocus_nm_per_unit: 1.0e+9  # without it there is no defocus, and no autofocus
  # tilt_axis_deg: 0
limits:
  # stage_x: {min: -100 um, max: 100 um, step: 10 um}
  # stage_y: {min: -100 um, max: 100 um, step: 10 um}
  # stage_z: {min: -20 um, max: 20 um, step: 2 um}
  # stage_tilt: {min: -20 deg, max: 20 deg, step: 5 deg}
  # defocus: {min: -2 um, max: 2 um}
  # magnification: {min: 20 kx, max: 5 Mx}
  # image_shift_x: {min: -500 nm, max: 500 nm}
  # image_shift_y: {min: -500 nm, max: 500 nm}
  # dwell: {min: 0.5 us, max: 20 us}
  # column_valve: {}
  blanker: {choices: [blanked]}
budgets:
  # dose: 10000 e/A2
  frame_time: 5 s  # a stop waits for the frame in hand
