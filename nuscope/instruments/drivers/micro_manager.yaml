# This fits Micro-Manager's demo devices. For a microscope, measure each bound with its own
# objectives and sample holder.
instrument: micro-manager
# doi: 10.1234/your-microscope
connection:
  config: demo  # or the path of your hardware configuration
  properties:
    Camera: {Mode: Fluorescent Beads}
limits:
  stage_x: {min: -5 mm, max: 5 mm, step: 2 mm}
  stage_y: {min: -5 mm, max: 5 mm, step: 2 mm}
  stage_z: {min: -100 um, max: 100 um, step: 50 um}
  exposure: {min: 0.1 ms, max: 2 s}
  channel: {}
  objective: {}
  shutter: {}
  hardware_autofocus: {}
budgets:
  dose: 60 s  # of open shutter
