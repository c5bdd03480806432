# The threads equal the floor, and the port the target, so that only trying tells them apart.
threads: 12
port: 30
scaler:
  floor: 12
  ceiling: 40
  busy: 30
  pace: {}
size:
  millicores: 2000
