# Dask's description of one worker job. DASK_CONFIG names this folder.
jobqueue:
  slurm:
    queue: compute
    cores: 16
    processes: 16  # One simulation for each core.
    memory: 32GB
    walltime: "24:00:00"
    maximum-jobs: 10
