#!/usr/bin/env bash
# A run as a job on a Ray cluster whose nodes have slowsight:   ray-job.sh http://HEAD:8265 run.yaml
# The configuration is uploaded alone, so its store and sources must be URLs or absolute, shared paths.
set -euo pipefail
address=${1:?usage: ray-job.sh DASHBOARD_URL CONFIG}
upload=$(mktemp -d)
trap 'rm -r "$upload"' EXIT
cp "${2:?usage: ray-job.sh DASHBOARD_URL CONFIG}" "$upload/run.yaml"

# Status 3 means done, with some sources set aside.
ray job submit --address "$address" --working-dir "$upload" -- \
    sh -c 'slowsight run --config run.yaml --engine ray --wait || test $? -eq 3'
