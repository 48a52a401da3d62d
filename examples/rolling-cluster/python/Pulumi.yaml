name: rolling-cluster
description: Five stateful nodes that are replaced in order, each only once those before it are healthy.
runtime: python
config:
  subnetId:
    type: string
    description: The subnet of all nodes.
  ami:
    type: string
    description: The nodes' image. Changing it starts a roll.
