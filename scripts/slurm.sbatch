#!/usr/bin/env bash
# One process per GPU on two hosts: `sbatch scripts/slurm.sbatch train.py ARGS...`, with graphkit on the PATH.
# Slurm sends SIGTERM two minutes before the time limit, on which a monitored session saves and exits with 143.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Some versions of srun do not inherit --cpus-per-task.
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit graphkit run --coordinator auto "$@"
status=$?
# --requeue covers only preemption and failed hosts. The limit stops a script that never saves.
if ((status == 143 && ${SLURM_RESTART_COUNT:-0} < ${MOST_RESTARTS:-20})); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
