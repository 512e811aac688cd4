#!/usr/bin/env bash
# One process per GPU on two hosts: `sbatch scripts/slurm.sbatch train.py ARGS...`, with graphkit on the PATH.
# Slurm sends SIGTERM two minutes before the time limit, on which a monitored session saves and exits.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
srun --kill-on-bad-exit graphkit run --coordinator auto "$@"
