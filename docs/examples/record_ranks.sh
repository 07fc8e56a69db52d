#!/bin/sh
# Stands in for a job's launcher. Each rank records itself and exports its events, as it would on
# a machine of its own.
set -e
meeting=$(mktemp -d)
trap 'rm -r "$meeting"' EXIT
mkdir -p events
for rank in 0 1 2; do
  (
    RANK=$rank opscope record -q -o rank$rank.opscope -- python train_rank.py "$meeting/file" >&2
    opscope export rank$rank.opscope --to events-csv --raw --run job-17 -o events/rank$rank.csv.zst
  ) &
done
wait
