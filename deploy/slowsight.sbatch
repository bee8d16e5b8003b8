#!/usr/bin/env bash
# One batch job that does the whole run on its own cores:   sbatch slowsight.sbatch run.yaml
# With `engine: slurm` in run.yaml it only coordinates, so give it one core and let it submit the workers.
#SBATCH --job-name=slowsight
#SBATCH --output=slowsight-%j.log
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --time=04:00:00
#SBATCH --requeue

# Activate the environment that has slowsight here, if the submitting shell had not.

# A job that is killed or requeued loses nothing: the same line goes on where it stopped.
slowsight run --config "${1:?usage: sbatch slowsight.sbatch CONFIG}" --wait
status=$?

# 3 means done, with some sources set aside. The log and `slowsight status` name them.
exit $((status == 3 ? 0 : status))
