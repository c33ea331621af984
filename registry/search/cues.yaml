# What people say when they need each skill, beyond its own description and tags. Model-written.
# `about` is what sets the skill apart, and `also` what often comes with such a request.
# A skill needs no entry here to be found.

sem-particle-size:
  about: particle size, size distribution, count particles, how big, diameter, nanoparticles, shape, grains, powder
  also: SEM image, TEM, histogram, average, measure, round, pore size, touching, gold, catalyst, area, coverage, area fraction, covered, outline, length, rods
provenance-verify:
  about: verify, tampered, authentic, signature, who signed, provenance, intact, modified, genuine
  also: file, from a colleague, check, trust, prove, real, changed since, valid, damaged, raw data, result, how it was made, processing, steps, produced, person
dataset-cite:
  about: cite, DOI, DataCite, citation, publish dataset, citable, deposit
  also: data, metadata record, paper, journal, repository, authors, creators, mint, draft, register, acknowledge facility, instrument credit, share
scalebar-calibrate:
  about: calibrate, scale bar, pixel size, magnification, grating, known pitch, calibration standard
  also: wrong, off, accurate, correct, true, check, verify, trust, nanometres per pixel, microns, distortion, skew, square pixels, SEM, TEM, lines, error
lattice-dspacing:
  about: d-spacing, lattice spacing, lattice parameter, fringes, distance between planes, diffraction pattern, FFT spots
  also: crystal, HRTEM, atomic resolution, rings, index, measure, angle between, unit cell, stripes, atoms, atom positions, find atomic columns, strain, zone axis, polycrystalline, angstrom
stem-drift-lock:
  about: drift, drift correction, keeps moving, hold still, lock, align frames, drift rate
  also: STEM, stage, sample, register, sum frames, average frames, stack, movie, track feature, follow, compensate, long acquisition, live, field of view, in situ, heating, thermal, blur, over time, slowly, region, same spot
sem-topography:
  about: topography, height map, backscatter quadrants, relief, SEM 3D surface, shape from shading
  also: SEM, roughness, surface, reconstruct, depth, fracture, four images, detector, segments, slope, 3D, scratch, wear, indent, shadows
stem-4d-imaging:
  about: 4D-STEM, virtual detector, virtual image, centre of mass, DPC, parallax, diffraction pattern at every position
  also: bright field, dark field, phase image, datacube, diffraction patterns, scan, huge, process, form image, aperture, light atoms, STEM, integrate, camera
fib-phase-fractions:
  about: volume fraction, microstructure, phase fraction, porosity, segmented volume, percentage of each phase, tortuosity
  also: FIB-SEM, 3D, stack, slices, labels, electrode, surface area, representative, error bars, solid, pores, materials, voxels, large enough, rock, ceramic
fib-mill-seg:
  about: lamella, lift-out, milling, trench, FIB milling plan, cut out, ion beam
  also: FIB, plan, where to cut, target, feature, site, TEM sample preparation, prep, pattern, boxes, time, avoid, protect, region of interest, defect, segmented
tomo-align:
  about: 3D from tilt series, align tilt series, reconstruct, tomogram, tilt axis, back-projection, 3D reconstruction, projections
  also: 3D volume, 3D model, tomography, without fiducials, markers, shifts, jump, recorded, have, existing, turn into, combine, tilted, electron tomography, missing wedge, rotation axis, wobble
eels-edge-id:
  about: EELS, energy loss, edges, core loss, oxidation state, white lines, plasmon
  also: spectrum, which elements, identify, onset, thickness, how thick, quantify, ratio, light elements, lithium, bump, peak, background, map, oxide, specimen
edax-phase-map:
  about: EDS, X-ray spectrum, elemental map, chemical phase map, composition, weight percent, elements
  also: spectrum, identify peaks, what is it made of, map, minerals, alloy, steel, phases, standards, SEM, regions, inclusion, contaminant, chemistry, rock, glass
light-acquire:
  about: light microscope, fluorescence, z-stack, time-lapse, channels, Micro-Manager, cells, snap
  also: acquire, take picture, image, objective, exposure, stage, move, positions, wells, autofocus, camera, blue, green, red, minutes, hours, bacteria, microscope, filter, switch
tem-autofocus:
  about: autofocus, focus, blurry, out of focus, sharp, best focus
  also: correct defocus, fix, TEM, STEM, microscope, live, defocus, adjust, automatically, electron beam, probe, find, bring, clear, lens, sweep, image, knob
tem-tilt-series:
  about: acquire tilt series, collect tomography, tilt the stage, degrees, tilt from to in steps, record
  also: TEM, STEM, microscope, automated, take images, increment, step, range, minus, plus, dose symmetric, recentre, refocus, eucentric, holder, rotate sample, rotation series, data collection
ptycho-setup:
  about: ptychography, probe overlap, scan step, ptychography settings, dose
  also: plan, set up, choose, defocus, probe size, camera length, convergence angle, 4D-STEM acquisition, acquire, parameters, experiment, sampling, beam sensitive, neighbouring positions, budget
afm-messenger:
  about: AFM command, set, change setpoint, approach tip, withdraw, scan size, control AFM, send, tip, cantilever
  also: AFM, safe, safely, check command, units, limits, validate, execute, read, current value, gain, volts, hz, microns, move, start scan, stop, crash, talk, tell, operate, probe, nanonis
afm-pilot:
  about: AFM, tune feedback, gains, ringing, parachuting, trace and retrace, tracking, optimise AFM scan
  also: noisy AFM images, best settings, surface, probe, AFM, setpoint, scan speed, settings, parameters, automatically, noisy, quality, match, too high, too low, too fast, while scanning, tip, edges, assess, poor, better, follow
afm-doctor:
  about: flatten, level, AFM artefacts, stripes, scars, repair, bow, clean up AFM image, roughness
  also: AFM, tilted, tilt, height image, step height, rows, lines, background, scan, process, diagnose, weird, surface, film, one side higher, saved, offsets, export
ctf-fitter:
  about: cryo-EM, CTF, Thon rings, estimate defocus, astigmatism, power spectrum
  also: cryo-EM, micrograph, fit, rings, resolution, FFT, defocus value, how far from focus, was taken, phase shift, concentric, elliptical, amorphous, aberration, measure
particle-picker:
  about: cryo-EM, proteins, pick particles, particle picking, coordinates, locate proteins, box, extract
  also: cryo-EM, micrograph, find, noisy, template free, particles, select, click, by hand, faint, STAR, ice, avoid carbon, cut out, crop, low contrast, stack
cryo2d-classify:
  about: cryo-EM, cryo movie, protein, 2D classification, class averages, group similar particles, motion correction, sort, views
  also: cryo-EM, particle stack, particles, picked, extracted, boxed, proteins, average, movie, frames, junk, bad, good, noise, signal, heterogeneity, align, discard
grid-atlas-qc:
  about: grid squares, atlas, ice thickness, screen grid, rank squares, broken squares
  also: cryo-EM, ice, where to collect, best, good, bad, low magnification, overview, quality, too thick, empty, choose, areas, holes, blotting, worth
stem-reconstruction:
  about: crystal, atoms, crystal structure, CIF, atomic model, structure from image, formula, unit cell
  also: STEM, atomic resolution, HAADF, atoms, monolayer, DFT, relax, reconstruct, solve, identify material, which crystal, convert, match, library, symmetry, properties, coordinates, which atom, sites
confidence-estimation:
  about: confidence, how sure, reliable, uncertainty, probability, ambiguous
  also: trust the structure, error bars, quality, crystal structure, atomic model, reconstruction, atom, column, assignment, candidates, STEM, score, right, wrong, prediction, noisy, identified, fit, distinguish, lattice, dose enough
past-settings:
  about: past experiments, previous settings, last time, what worked, search records, add note, look up
  also: settings, reuse, repeat, same, session, find, files, datasets, sample, project, who, when, date, facility, lab, group, people, similar, history, colleague, scans, runs, imaged, january, march, june, spring, summer, tuesday
