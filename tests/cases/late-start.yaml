manifests: [two.yaml]
services:
  a: {load: {shapes: [{trace: {file: late.csv.gz, column: a_rps, from: "2026-03-14T00:00:00Z"}}]}, workload: {cpuPerRequest: 5ms}}
  b: {load: {shapes: [{trace: {file: late.csv.gz, column: b_rps, from: "2026-03-14T00:00:00Z"}}]}, workload: {cpuPerRequest: 5ms}}
