#!/bin/bash
# Train on several nodes, and requeue at each time limit. Arguments are passed to cw2vec train:
#   sbatch many-nodes.sbatch corpus.txt
#SBATCH --nodes=8 --ntasks-per-node=1 --cpus-per-task=32 --time=4:00:00
#SBATCH --requeue --signal=USR1@300 --open-mode=append

# Each task of a job array has its own seed and files.
task=${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}
# MPICH and Intel MPI need pmi2; Open MPI needs pmix. --wait ends the other ranks if one exits.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --wait=60 \
    cw2vec train --mpi -o "vectors$task.bin" --checkpoint "run$task.checkpoint" \
    --seed "${SLURM_ARRAY_TASK_ID:-1}" "$@"
status=$?

# One task of an array has the job ID of the whole array, so add its task ID.
job=$SLURM_JOB_ID
if [ "$job" = "$SLURM_ARRAY_JOB_ID" ]; then job+=_$SLURM_ARRAY_TASK_ID; fi
# Status 75 is a resumable stop; 138 is SIGUSR1 before the signal handler was installed.
# After scancel the job is no longer RUNNING.
if [[ $status =~ ^(75|138)$ && $(squeue -h -j "$job" -o %T) = RUNNING ]]; then
    scontrol requeue "$job"
fi
exit $status
