#!/bin/bash
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#
#   sbatch job.sbatch runs/a python train.py
#   sbatch --ntasks-per-node=2 job.sbatch runs/a srun python train.py
#
# The first argument is a folder of this job's own. The job must use one of aitkenwatch's callbacks, or look for STOP
# in that folder itself. Nothing here kills it, so it has five minutes in which to save.
run=${1:?usage: sbatch job.sbatch FOLDER COMMAND...}
shift
mkdir -p -- "$run" && run=$(cd -- "$run" && pwd) || exit

# The callbacks look at this path wherever their logs are, and ignore a request from before this time.
export AITKENWATCH_STOP_PATH=$run/STOP
export AITKENWATCH_JOB_STARTED=$(date +%s)
# Without this, `sbatch --export=NONE` keeps the two from a job under srun.
export SLURM_EXPORT_ENV=ALL
rm -f "$AITKENWATCH_STOP_PATH"

# Slurm sends this five minutes before the time limit.
trap 'touch "$AITKENWATCH_STOP_PATH"; interrupted=yes' USR1

# It judges the logs in the folder. Give it the metric and the tolerance that you give the callback, or take these
# three lines out and let the callback judge alone.
aitkenwatch daemon "$run" --stop-file STOP &
watcher=$!
trap 'kill "$watcher"' EXIT

"$@" &
job=$!
# A trapped signal ends `wait` early, while the job is still saving.
while interrupted=; wait "$job"; status=$?; [ "$interrupted" ]; do :; done
exit "$status"
