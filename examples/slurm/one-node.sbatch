#!/bin/bash
# Train on one node, and requeue at each time limit. Arguments are passed to cw2vec train:
#   sbatch one-node.sbatch corpus.txt
#SBATCH --cpus-per-task=32 --mem=32G --time=4:00:00
#SBATCH --requeue --signal=B:USR1@300 --open-mode=append

# Each task of a job array has its own seed and files.
task=${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}
cw2vec train -o "vectors$task.bin" --checkpoint "run$task.checkpoint" \
    --seed "${SLURM_ARRAY_TASK_ID:-1}" "$@" &
trainer=$!
trap 'kill -USR1 $trainer' USR1 TERM
# A trapped signal interrupts wait, so repeat it until the process exits.
while kill -0 $trainer 2>/dev/null; do wait $trainer; done
wait $trainer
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
