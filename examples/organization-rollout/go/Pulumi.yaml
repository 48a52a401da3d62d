name: organization-rollout
description: Sets AWS Config up in a whole organisation, with its bucket and aggregator.
runtime: go
config:
  logAccount:
    type: string
    description: The account that keeps the delivery bucket.
  canary:
    type: string
    description: The account that gets every change first.
