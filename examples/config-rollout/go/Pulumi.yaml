name: config-rollout
description: Switches AWS Config on in every account of an organisation.
runtime: go
config:
  bucket:
    type: string
    description: The S3 bucket that Config delivers to. Its policy must admit every account.
