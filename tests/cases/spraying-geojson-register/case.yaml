about: Parcels are read from the mapping team's GeoJSON export.
graph: spraying
answers:
  What did you find: aphids
threads:
- id: ash-farm
  drive:
  - input:
      farm: Ash Farm
      parcels:
      - top-field
      - brook-side
  status: interrupted
  continue:
    resume: rust
  expect: safe
- id: birch-farm
  drive:
  - input:
      farm: Birch Farm
      parcels:
      - top-field
      - brook-side
  - resume: rust
  status: interrupted
  continue:
    resume: aphids
  expect: rerouted
- id: cedar-farm
  drive:
  - input:
      farm: Cedar Farm
      parcels:
      - brook-side
  - resume: aphids
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
- id: dale-farm
  drive:
  - input:
      farm: Dale Farm
      parcels:
      - long-acre
  - resume: rust
  - resume: 'yes'
  status: error
  continue:
    proceed: true
  env:
    BOARD_DOWN: '1'
  expect: rerouted
- id: elm-farm
  drive:
  - input:
      farm: Elm Farm
      parcels:
      - long-acre
  - resume: aphids
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
