#!/bin/bash
#SBATCH --job-name=polyscout --cpus-per-task=4 --mem=16G --time=48:00:00
# From the repository's root: sbatch deploy/slurm/campaign.sbatch CAMPAIGN.yaml
# This job trains and keeps the books, and starts worker jobs for screening and simulations.
# The workspace must be on a file system that all nodes share and that supports flock.
set -euo pipefail
: "${PREFECT_API_URL:?name a Prefect server that the nodes can reach}"
export POLYSCOUT_DASK=slurm DASK_CONFIG=$PWD/deploy/slurm
exec polyscout campaign "$1"
