#!/bin/bash
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#
#   sbatch job.sbatch runs/pytorch python pytorch_loop.py
#
# The job must honour the stop file. Nothing here kills it, so it always has time to save.
run=$1
shift
mkdir -p "$run"
rm -f "$run/STOP"

aitkenwatch daemon "$run" --stop-file STOP &
watcher=$!
trap 'kill "$watcher"' EXIT

# Slurm sends this five minutes before the time limit.
trap 'touch "$run/STOP"; interrupted=yes' USR1

"$@" &
job=$!
# A trapped signal ends `wait` early, while the job is still saving.
while interrupted=; wait "$job"; status=$?; [ "$interrupted" ]; do :; done
exit "$status"
