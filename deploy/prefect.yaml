# Deployments for a Prefect server of your own, with a worker that has polyscout installed:
#   prefect work-pool create polyscout --type process
#   POLYSCOUT_WORKSPACE=/absolute/path prefect deploy --prefect-file deploy/prefect.yaml --all
#   prefect worker start --pool polyscout
name: polyscout

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $POLYSCOUT_WORKSPACE }}"

deployments:
  - name: retrain
    entrypoint: polyscout.flows.schedule.scheduled_retrain
    parameters:
      workspace: "{{ $POLYSCOUT_WORKSPACE }}"
    schedules:
      - interval: 3600
    concurrency_limit: 1
    work_pool: {name: polyscout}

  # prefect deployment run deployed-campaign/campaign --param file=/absolute/path/campaign.yaml
  - name: campaign
    entrypoint: polyscout.flows.schedule.deployed_campaign
    parameters:
      workspace: "{{ $POLYSCOUT_WORKSPACE }}"
    work_pool: {name: polyscout}
