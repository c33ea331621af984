instrument: sim-light
doi: 10.5072/nuscope.sim-light  # DataCite's prefix for examples: it does not resolve
sample: simulated stained cells
limits:
  stage_x: {min: -10 mm, max: 10 mm, step: 5 mm}
  stage_y: {min: -10 mm, max: 10 mm, step: 5 mm}
  stage_z: {min: -500 um, max: 300 um, step: 50 um}
  exposure: {min: 0.1 ms, max: 10 s}
  channel: {}
  objective: {}
  shutter: {}
  hardware_autofocus: {}
envelopes:
  - {limit: stage_z, when: objective, equals: 40x, max: 100 um}
budgets:
  dose: 30 s  # of excitation light
